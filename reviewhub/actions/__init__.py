"""Every state change: one function, one transaction, and its journal entries."""
