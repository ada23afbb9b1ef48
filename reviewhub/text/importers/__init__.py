"""Readers that turn an imported file into rows. Start at `read.read_file`."""
