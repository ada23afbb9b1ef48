def schedule_inbox_reads() -> None:
    pass
