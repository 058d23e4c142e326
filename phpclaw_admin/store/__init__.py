"""The console's own database, and the queries on it."""
