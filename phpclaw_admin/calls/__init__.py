"""The one way to call a tool, for every door."""
