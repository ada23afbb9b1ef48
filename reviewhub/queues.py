"""The queues. Each has threads of its own in a worker, so none waits for another's work."""

from enum import StrEnum


class Queue(StrEnum):
    WITHDRAWALS = "withdrawals"
    ERASURES = "erasures"
    DELIVERIES = "deliveries"
    WRITES = "writes"
    BULK = "bulk"
    SCHEDULE = "schedule"


THREADS = {
    Queue.WITHDRAWALS: 4,
    Queue.ERASURES: 2,
    Queue.DELIVERIES: 6,
    Queue.WRITES: 4,
    Queue.BULK: 3,
    Queue.SCHEDULE: 4,
}
# Inside `serve`. SQLite has one writer at a time, and many threads would starve one another.
EMBEDDED_THREADS = {
    Queue.WITHDRAWALS: 2,
    Queue.ERASURES: 1,
    Queue.DELIVERIES: 3,
    Queue.WRITES: 4,
    Queue.BULK: 2,
    Queue.SCHEDULE: 2,
}
