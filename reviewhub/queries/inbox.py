"""A scope's inboxes, the sessions and agents that it knows, and whether a store may be used."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from reviewhub.models import Consumer, Scope, Store
from reviewhub.models.erasures import Erasure
from reviewhub.models.inbox import Dream, InboxSession, InboxVersion
from reviewhub.provider.shapes import Json

MAX_MOUNTS = 8
MAX_DREAM_SESSIONS = 100
MAX_INSTRUCTION_CHARS = 4096
DREAMING = (Dream.Status.PENDING, Dream.Status.RUNNING)


def inbox_stores() -> QuerySet[Store]:
    stores = Store.objects.filter(purpose=Store.Purpose.INBOX, inbox__isnull=False)
    return stores.select_related("inbox__operation", "scope__workspace", "workspace", "state")


def usable_inboxes(scope: Scope) -> QuerySet[Store]:
    """Those that a session or a dream may be given."""
    stores = inbox_stores().filter(scope=scope, workspace=scope.workspace_id, state__closed_at=None)
    return stores.exclude(dreamt_by__status__in=DREAMING).order_by("id")


def consumer_agents(agent_ids: Collection[str]) -> set[str]:
    """Those of these agents that receive the reviewed records of any scope."""
    consumers = Consumer.objects.filter(agent_id__in=agent_ids, removed_at=None)
    return set(consumers.values_list("agent_id", flat=True))


def agents_used(scope: Scope) -> set[str]:
    sessions = scope.inbox_sessions.filter(workspace=scope.workspace_id).exclude(agent_id="")
    return set(sessions.values_list("agent_id", flat=True).distinct())


def known_sessions(scope: Scope) -> dict[str, str]:
    """Provider ID to agent name: the latest sessions started here, and others that wrote here."""
    started = scope.inbox_sessions.filter(workspace=scope.workspace_id, erased_at=None)
    rows = started.exclude(session_id="").order_by("-started_at")[:MAX_DREAM_SESSIONS]
    known = dict(rows.values_list("session_id", "agent_name"))
    versions = InboxVersion.objects.filter(
        store__in=scope.stores.filter(workspace=scope.workspace_id),
        author__startswith="session_actor:",
    )
    latest = versions.order_by("-id").only("author")[: 10 * MAX_DREAM_SESSIONS]
    authors = [*dict.fromkeys(version.session_id for version in latest)]
    ours = InboxSession.objects.filter(~Q(scope=scope) | ~Q(erased_at=None), session_id__in=authors)
    barred = {*ours.values_list("session_id", flat=True)}
    barred.update(scope.dreams.values_list("session_id", flat=True))
    others = [each for each in authors if each not in barred and each not in known]
    return known | dict.fromkeys(others[:MAX_DREAM_SESSIONS], "Started outside ReviewHub")


def mounted_stores(session: Json) -> dict[str, Json]:
    resources = session.get("resources") or []
    return {each["memory_store_id"]: each for each in resources if each["type"] == "memory_store"}


def left_in_inboxes(erasure: Erasure) -> list[str]:
    return sorted(set(erasure.leftovers.values_list("sentence", flat=True)))
