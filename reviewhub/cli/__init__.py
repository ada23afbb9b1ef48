"""The `reviewhub` command. Each command reads its input and calls one function."""
