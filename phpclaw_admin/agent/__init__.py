"""The loop that turns a question into a stream of events."""
