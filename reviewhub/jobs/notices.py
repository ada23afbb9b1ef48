def send_notices() -> None:
    pass
