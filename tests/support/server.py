"""The tests start `reviewhub serve` as the benchmarks do."""

from benchmarks.server import BIN, Server, scratch_database, wait_for

__all__ = ["BIN", "Server", "scratch_database", "wait_for"]
