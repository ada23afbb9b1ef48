"""Reads: who may see what, and everything that is derived instead of stored."""
