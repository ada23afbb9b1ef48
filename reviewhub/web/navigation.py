"""The counts and the current section in the top bar."""

from functools import cached_property
from typing import Any

from django.http import HttpRequest

from reviewhub.queries.actors import User
from reviewhub.queries.holds import open_holds
from reviewhub.queries.needs import Tally
from reviewhub.queries.queue import waiting_for_owner
from reviewhub.web.pages import signed_in

IN_SCOPES = {"sources", "records", "runs", "stores", "erasures"}


class Navigation:
    """A count is made only for a page that shows it, and stops at "99+"."""

    def __init__(self, user: User, section: str) -> None:
        self._user = user
        self.section = "scopes" if section in IN_SCOPES else section
        self.plain = user.person.is_customer or section == "memory"

    @cached_property
    def pending(self) -> Tally:
        return Tally.to_review(self._user)

    @cached_property
    def holds(self) -> Tally:
        return Tally.for_user(open_holds, self._user)

    @cached_property
    def for_owner(self) -> Tally:
        return Tally.for_user(waiting_for_owner, self._user)


def navigation(request: HttpRequest) -> dict[str, Any]:
    user = signed_in(request)
    if user is None:
        return {}
    return {"user": user.person, "nav": Navigation(user, request.path.split("/")[1])}
