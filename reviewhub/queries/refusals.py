"""Why a request was turned down. Raising one rolls the action back, so nothing changes."""


class Refusal(Exception):
    """Its text is a sentence for the person who asked; `field` names the input at fault."""

    def __init__(self, sentence: str, *, field: str = "") -> None:
        super().__init__(sentence)
        self.field = field


class Forbidden(Refusal):
    """The actor can see the thing but lacks the role to do this."""


class NotVisible(Refusal):
    """Absent, or in someone else's scope: the two must look the same."""

    def __init__(self) -> None:
        super().__init__("There is nothing here that you have access to.")


class Stale(Refusal):
    """What the page showed is no longer what is there."""


class NotLogged(Refusal):
    """Unlike any other refusal, this follows a change that has been committed."""


def status_of(refusal: Refusal) -> int:
    """The HTTP status, for pages and the API alike."""
    match refusal:
        case NotVisible():
            return 404
        case Forbidden():
            return 403
        case Stale():
            return 409
        case NotLogged():
            return 503
        case _:
            return 400
