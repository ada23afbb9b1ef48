"""A database backend: SQLite, with a queue for its writers."""
