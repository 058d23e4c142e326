"""The JSON and SSE door."""
