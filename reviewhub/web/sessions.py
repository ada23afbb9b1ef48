"""Django's database sessions and allauth's backend, with the SQL of their lookups kept."""

from allauth.account import auth_backends
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from reviewhub.models import Person
from reviewhub.queries.compiled import compiled


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        if found := _unexpired(self.session_key):
            return found[0]
        self._session_key = None
        return None


class AuthenticationBackend(auth_backends.AuthenticationBackend):  # type: ignore[misc]
    def get_user(self, user_id: str) -> Person | None:
        return next(filter(self.user_can_authenticate, _person(user_id)), None)


@compiled
def _unexpired(session_key: str | None) -> QuerySet[Session]:
    return Session.objects.filter(session_key=session_key, expire_date__gt=timezone.now())


@compiled
def _person(person_id: str) -> QuerySet[Person]:
    return Person.objects.filter(id=person_id)
