"""Tries each provider call on scratch objects, and checks what ReviewHub assumes of it."""
