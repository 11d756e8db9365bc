"""Generation tasks: pricing an order, sending it at most once, and storing its footage."""
