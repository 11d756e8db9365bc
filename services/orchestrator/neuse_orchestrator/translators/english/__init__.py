"""Reading English in plain code: words, clauses, plain sentences, and what a frame shows of an event."""
