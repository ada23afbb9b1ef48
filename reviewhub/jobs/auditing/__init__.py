"""The passes of an audit: the log's hashes, the tables against the log, and signatures."""
