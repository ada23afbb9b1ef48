def sign_checkpoint_if_due() -> None:
    pass
