"""Who is acting. Only a `User` has a signature, so only a `User` can be passed to what signs."""

from dataclasses import dataclass
from typing import ClassVar

from reviewhub.models import Person


@dataclass(frozen=True)
class User:
    """A person signed in through the browser."""

    type: ClassVar[str] = "person"
    person: Person
    signed_in_with: str

    @property
    def id(self) -> str:
        return self.person.id


@dataclass(frozen=True)
class Token:
    """An agent or application that presented an API token."""

    type: ClassVar[str] = "token"
    id: str
    # Who it pulls as, in the scope that the request is about.
    consumer_id: str = ""


@dataclass(frozen=True)
class Command:
    """Whoever runs `reviewhub` on the server."""

    type: ClassVar[str] = "command"
    id: ClassVar[str] = "command"


@dataclass(frozen=True)
class System:
    """A worker, carrying out what an action has already authorised."""

    type: ClassVar[str] = "system"
    id: ClassVar[str] = "system"


Actor = User | Token | Command | System
COMMAND = Command()
SYSTEM = System()
