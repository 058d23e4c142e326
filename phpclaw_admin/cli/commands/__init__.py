"""A command parses options, calls the code that the pages call, and prints."""
