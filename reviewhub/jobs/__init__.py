"""Network and slow work. It writes only through actions, and never inside a transaction."""
