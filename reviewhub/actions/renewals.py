def queue_renewals() -> None:
    pass
