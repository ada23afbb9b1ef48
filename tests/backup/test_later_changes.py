"""Changes after a backup that a restore must repeat or show, and what a freeze must not block."""

from datetime import timedelta

from reviewhub.actions.comments import add_comment, remove_comment
from reviewhub.actions.dreams import cancel_dream
from reviewhub.actions.erasures import erase
from reviewhub.actions.sources import Upload, revise_source
from reviewhub.jobs.runner import run_operation
from reviewhub.models.comments import Comment
from tests.support.audit import assert_audit_passes
from tests.support.inbox import Desk
from tests.support.world import client_of, work


def test_the_owner_is_shown_a_lost_policy_and_source_revision(world, back_up, move_to):
    comment = add_comment(world.owner, proposal_id=world.propose().id, text="A password.")
    backup = back_up()
    remove_comment(world.owner, comment_id=comment.id)
    world.policy(retention=timedelta(days=3_000), signatures_required=2)
    revise_source(world.owner, source_id=world.source.id, upload=Upload(b"- Anything goes.\n"))
    world.add_source("- A new source replaces nothing.\n")

    move_to(backup)
    page = client_of(world.owner).get(f"/restored/{world.scope.id}/")
    assert sorted((what, row.outcome, name) for row, what, name in page.context["replayed"]) == [
        ("Comment removed", "repeated", None),
        ("Policy changed", "left", None),
        ("Source revised", "left", world.source.title),
    ]
    assert not Comment.objects.exists()
    assert_audit_passes()


def test_a_scope_erased_after_the_backup_does_not_stay_frozen(world, back_up, move_to):
    world.stored()
    backup = back_up()
    erase(world.owner, world.scope, confirmation="erase this scope")

    move_to(backup)
    owner = client_of(world.owner)
    assert "frozen after a restore" in owner.post("/journal/export/", {"format": "csv"}).text
    work()
    exported = b"".join(owner.post("/journal/export/", {"format": "csv"}).streaming_content)
    assert b"erasure.completed" in exported
    assert b"Deploy only" not in exported
    assert_audit_passes()


def test_a_frozen_scopes_dream_can_be_stopped_and_none_starts(world, back_up, move_to):
    desk, other = Desk(world), Desk(world, "More notes")
    session_id = desk.session("Remember that invoices go out on Mondays.").session_id
    running, unsent = desk.dream(session_id), other.dream(session_id)
    run_operation(running.operation_id)

    move_to(back_up())
    cancel_dream(world.reviewer, dream_id=running.id)
    work()
    unsent.refresh_from_db()
    assert [each.status for each in desk.api.dreams.list()] == ["canceled"]
    assert unsent.status == "unknown"
