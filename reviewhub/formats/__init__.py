"""The byte formats that ReviewHub writes and verifies: no database, files or network."""
