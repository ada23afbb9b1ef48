def schedule_drift_checks() -> None:
    pass
