"""Turn a MySQL dump into a SQLite file without its secrets. Nothing in the dump is executed."""
