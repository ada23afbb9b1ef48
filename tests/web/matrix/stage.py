"""What a `cases_*.py` file is written with.

Such a file has `CASES`, and may have three hooks. `prepare(stage)` builds the rows that its cases
name, with `HOSTILE` in every field that a user fills and `SECRET` in what only members may read.
`finish(stage)` builds, after that, what another subject's `prepare` would outdate or erase.
`grow(stage)` adds more of whatever its pages list.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from pathlib import Path

from django.urls import reverse
from django.utils import timezone

from reviewhub.actions.accounts import accept_invitation, change_account
from reviewhub.actions.members import invite
from reviewhub.actions.permissions import grant_permission
from reviewhub.models import Membership
from reviewhub.queries.actors import User
from tests.support.world import PASSWORD, World, token_of

HOSTILE = "\"'><xss>\u202e"
SECRET = "pelican"

OWNER = frozenset({"owner"})
REVIEWER = frozenset({"reviewer"})
OPERATORS = OWNER | REVIEWER
PROPOSERS = OPERATORS | {"contributor"}
MEMBERS = PROPOSERS | {"auditor"}
ADMIN = frozenset({"admin"})
SIGNED_IN = MEMBERS | ADMIN | {"site_auditor", "expired_auditor", "stranger"}
EVERYONE = SIGNED_IN | {"anonymous", "deactivated"}


@dataclass(frozen=True)
class Case:
    """`ids` names the attributes of the stage that fill the route: rows, or plain values."""

    method: str
    route: str
    allowed: frozenset
    ids: str = ""
    data: Callable = lambda stage: {}
    # What the allowed get. By default a GET shows a page and a POST redirects.
    statuses: tuple = ()

    def url(self, stage):
        values = [getattr(stage, name) for name in self.ids.split()]
        return reverse(self.route, args=[getattr(value, "id", value) for value in values])


def subjects():
    files = sorted(Path(__file__).parent.glob("cases_*.py"))
    return [import_module(f"tests.web.matrix.{file.stem}") for file in files]


def all_cases():
    return [case for subject in subjects() for case in subject.CASES]


class Stage:
    """One scope with something on every page, and one person of each kind."""

    def __init__(self, home):
        self.world = world = World(home.provider, home.admin, f"scope {HOSTILE}")
        self.scope = world.scope
        world.reviewer = self.join("reviewer")
        world.contributor = self.join("contributor")
        expired, deactivated = self.join("auditor"), self.join("owner", "reviewer")
        Membership.objects.filter(person=expired.person).update(
            ends_at=timezone.now() - timedelta(seconds=1)
        )
        change_account(
            world.admin, person_id=deactivated.id, admin=True, auditor=True, active=False
        )
        self.people = {
            **{role: getattr(world, role) for role in MEMBERS | ADMIN},
            "site_auditor": world.site_auditor(),
            "expired_auditor": expired,
            "deactivated": deactivated,
            "stranger": home.member("owner", "reviewer", "contributor", "auditor"),
            "anonymous": None,
        }
        self.quote = f"The {SECRET} {HOSTILE} flies."
        self.source = world.add_source(f"# {HOSTILE}\n\n- {self.quote}\n", f"{SECRET} {HOSTILE}")
        self.permission = grant_permission(
            world.owner, scope_id=self.scope.id, source_id=self.source.id
        )
        self.proposal = self.propose()
        self.revision = world.stored(f"Stored: {self.quote}", self.quote, source=self.source)
        self.record = self.revision.record
        self._call("prepare")
        self._call("finish")

    def invite(self, *roles):
        email = f"{Membership.objects.count()}@\u202e.example.com"
        return token_of(invite(self.world.owner, scope_id=self.scope.id, email=email, roles=roles))

    def join(self, *roles):
        token = self.invite(*roles)
        person = accept_invitation(token=token, user=None, name=HOSTILE, password=PASSWORD)
        return User(person, "password")

    def propose(self):
        claim = f"{self.scope.proposals.count()}: {self.quote}"
        return self.world.propose(claim, self.quote, source=self.source)

    def grow(self):
        self._call("grow")

    def _call(self, hook):
        for subject in subjects():
            if hasattr(subject, hook):
                getattr(subject, hook)(self)
