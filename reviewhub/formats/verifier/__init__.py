"""Checks a bundle against the keys given, and derives every state from its evidence."""
