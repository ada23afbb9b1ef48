"""One reader for each document format. Each imports its heavy library, so import them late."""
