"""Runs ReviewHub under injected faults, then checks both its side and the provider's."""
