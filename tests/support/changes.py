"""Revising a source, and deciding what follows."""

import html
import re

from django.utils import timezone

from reviewhub.actions.approvals import approve
from reviewhub.actions.proposals import propose_rules
from reviewhub.actions.sources import Upload, revise_source
from reviewhub.models import Proposal
from reviewhub.queries.candidates import build_candidates, reviewable
from reviewhub.queries.standing import head_revisions_of, with_standing
from tests.support.world import work


def revise(world, text, source=None, *, stage=False, reconcile=True):
    pushed = revise_source(
        world.contributor,
        source_id=(source or world.source).id,
        upload=Upload(text.encode()),
        stage=stage,
    )
    if reconcile:
        work()
    return pushed


def open_proposals(**filters):
    return list(Proposal.objects.filter(decided_at=None, **filters).order_by("id"))


def sign(world, proposals, by=None):
    by = by or world.reviewer
    world.scope.refresh_from_db()
    rows = reviewable().filter(id__in=[each.id for each in proposals])
    candidates = build_candidates(by, world.scope, [(each, timezone.now()) for each in rows])
    return approve(
        by,
        scope_id=world.scope.id,
        tokens=[each.seen.token() for each in candidates],
        confirmed_pointers=[each.id for each in proposals],
    )


def approve_rules(world, source=None):
    sign(world, propose_rules(world.contributor, source_id=(source or world.source).id).created)
    work()


def standings(world):
    heads = with_standing(head_revisions_of(world.scope.id), timezone.now())
    return dict(heads.values_list("proposal__claim", "standing"))


def ticks(response):
    """The values of the boxes that a page shows ticked."""
    found = re.findall(r'name="candidate" value="([^"]+)"[^>]* checked', response.text)
    return [html.unescape(each) for each in found]
