"""One module for each command. A command parses, calls the client and prints."""
