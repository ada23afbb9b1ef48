"""Ending browser sessions."""

from django.contrib.sessions.backends.db import SessionStore
from django.db.models import F

from reviewhub.models import Person


def end_sessions(person_id: str) -> None:
    Person.objects.filter(id=person_id).update(session_generation=F("session_generation") + 1)


def discard_expired_sessions() -> None:
    """Django never removes them, and any visitor can begin one by setting out to sign on."""
    SessionStore.clear_expired()
