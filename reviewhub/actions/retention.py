def erase_overdue() -> None:
    pass
