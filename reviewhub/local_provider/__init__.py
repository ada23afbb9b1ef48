"""A durable implementation of the provider's HTTP API, for workspaces without an account."""
