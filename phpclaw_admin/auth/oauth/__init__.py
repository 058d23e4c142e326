"""The console as an OAuth 2.1 authorization server for its own MCP endpoints."""
