def audit_if_due() -> None:
    pass
