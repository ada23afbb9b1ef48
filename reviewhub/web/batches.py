"""Signing the ticked candidates of a page."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils import timezone

from reviewhub.actions.approvals import approve
from reviewhub.actions.change import CHUNK
from reviewhub.models import Proposal, Scope
from reviewhub.queries.actors import User
from reviewhub.queries.candidates import build_candidates, reviewable_by_id
from reviewhub.queries.refusals import Forbidden, NotVisible, Refusal, status_of
from reviewhub.web.pages import as_id


@dataclass
class Batch:
    request: HttpRequest
    user: User
    scope: Scope
    refusal: Refusal | None = None
    ticked: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        # Each tick's value is the proposal's ID and the token for the bytes beside it.
        ticks = self.request.POST.getlist("candidate")
        self.ticked = dict(each.partition(" ")[::2] for each in ticks)

    @property
    def status(self) -> int:
        return status_of(self.refusal) if self.refusal else 200

    def sign(self, confirmed_pointers: Collection[str] = ()) -> bool:
        try:
            signed = approve(
                self.user,
                scope_id=self.scope.id,
                tokens=list(self.ticked.values()),
                confirmed_pointers=confirmed_pointers,
                passkey=self.request.POST.get("passkey", ""),
            )
        except (Forbidden, NotVisible):
            raise
        except Refusal as refusal:
            self.refusal = refusal
            return False
        messages.success(self.request, f"{len(signed)} record{pluralize(len(signed))} signed.")
        return True

    def context(self, waiting: QuerySet[Proposal]) -> dict[str, Any]:
        query = self.request.GET.copy()
        if after := as_id(query.get("after")):
            waiting = waiting.filter(id__gt=after)
        ids = list(waiting.order_by("id").values_list("id", flat=True)[: CHUNK + 1])
        now = timezone.now()
        opened = [(each, now) for each in reviewable_by_id(ids[:CHUNK])]
        candidates = build_candidates(self.user, self.scope, opened)
        query["after"] = ids[CHUNK - 1] if len(ids) > CHUNK else ""
        return {
            "candidates": candidates,
            "unpermitted": {
                each.proposal.cited.source for each in candidates if not each.permission
            },
            "refusal": self.refusal,
            # A tick survives a refusal only if it was for the claim as it now stands.
            "ticked": {
                each.proposal.id
                for each in candidates
                if each.was_shown_as(self.ticked.get(each.proposal.id), self.user)
            },
            "more": f"?{query.urlencode()}" if query["after"] else "",
        }
