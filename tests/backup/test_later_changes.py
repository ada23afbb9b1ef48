"""Changes after a backup that a restore must repeat or show, and what a freeze must not block."""

from datetime import timedelta

from reviewhub.actions.comments import add_comment, remove_comment
from reviewhub.actions.dreams import cancel_dream
from reviewhub.actions.erasures import erase
from reviewhub.actions.later_policy import STRICTER
from reviewhub.actions.provisioning import replace_agent
from reviewhub.actions.records import dismiss_dispute, dispute, supersede
from reviewhub.actions.restores import reopen
from reviewhub.actions.retention import set_retention
from reviewhub.actions.scopes import POLICY_FIELDS
from reviewhub.actions.sources import Upload, revise_source, set_heartbeat
from reviewhub.jobs.runner import run_operation
from reviewhub.models import Restore, Scope
from reviewhub.models.comments import Comment
from reviewhub.models.records import Dispute
from reviewhub.queries.sources import agents_of
from tests.support.audit import assert_audit_passes
from tests.support.inbox import Desk
from tests.support.world import client_of, reasons, standing_of, work


def test_the_owner_is_shown_a_later_policy_and_source_revision(world, back_up, move_to):
    comment = add_comment(world.owner, proposal_id=world.propose().id, text="A password.")
    backup = back_up()
    remove_comment(world.owner, comment_id=comment.id)
    world.policy(retention=timedelta(days=3_000), signatures_required=2)
    revise_source(world.owner, source_id=world.source.id, upload=Upload(b"- Anything goes.\n"))
    world.add_source("- A new source replaces nothing.\n")

    move_to(backup)
    shown = client_of(world.owner).get(f"/restored/{world.scope.id}/").context["replayed"]
    assert sorted((what.split(",")[0], row.outcome, name) for row, what, name in shown) == [
        ("Comment removed", "repeated", None),
        ("Policy changed", "repeated", None),
        ("Source revised", "repeated", world.source.title),
    ]
    assert not Comment.objects.exists()
    assert_audit_passes()


def test_a_later_policy_holds_wherever_it_was_stricter(world, back_up, move_to):
    revision, backup, day = world.stored(), back_up(), timedelta(days=1)
    stricter = {
        **dict.fromkeys(("fresh_project_rule", "fresh_fact", "fresh_preference"), 20 * day),
        "allow_self_approval": False,
        "require_passkey": True,
        "personal": True,
        "signatures_required": 2,
        "session_cap_cents": 7,
        "monthly_cap_cents": 70,
    }
    assert {*stricter, "retention"} == set(STRICTER) == set(POLICY_FIELDS)
    world.policy(**stricter, retention=day)
    set_retention(world.owner, scope_id=world.scope.id, days=400)
    world.policy(fresh_fact=900 * day, require_passkey=False)
    set_retention(world.owner, scope_id=world.scope.id, days=500)

    move_to(backup)
    work()
    shown = client_of(world.owner).get(f"/restored/{world.scope.id}/").context["replayed"]
    outcomes = {row.action: row.outcome for row, _, _ in shown}
    assert outcomes == {"policy.set": "left", "policy.retention_set": "repeated"}
    assert Scope.objects.values(*POLICY_FIELDS).get() == stricter | {"retention": 500 * day}
    reopen(world.owner, scope_id=world.scope.id, restore_id=Restore.objects.get().id)
    world.run(revision)
    assert world.messages() == []
    assert set(reasons()) == {"gate_refused"}
    assert_audit_passes()


def test_an_agent_replaced_after_the_backup_gets_nothing_more(world, back_up, move_to):
    revision, backup = world.stored(), back_up()
    old, _ = agents_of(world.scope.id)
    replace_agent(world.admin, scope_id=world.scope.id, consumer_id=old.id, agent=None)

    move_to(backup)
    work()
    assert "Agent replaced" in client_of(world.owner).get(f"/restored/{world.scope.id}/").text
    reopen(world.owner, scope_id=world.scope.id, restore_id=Restore.objects.get().id)
    work()
    new, _ = agents_of(world.scope.id)
    assert new.agent_id not in ("", old.agent_id)
    world.run(revision)
    assert world.messages() == []
    assert set(reasons()) == {"gate_refused"}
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


def test_what_was_stopped_after_the_backup_stays_stopped_once_reopened(world, back_up, move_to):
    texts = [f"- Always mind the {word}.\n" for word in ("ant", "bee", "cat", "dog", "elk")]
    kept, doubted, replaced, *outdated = records = [
        world.stored(text[2:-1], source=world.add_source(text)) for text in texts
    ]
    sources = [each.source_revision.source_id for each in outdated]
    backup = back_up()
    dispute(world.reviewer, record_id=doubted.record_id, reason="Not so.")
    supersede(world.reviewer, record_id=replaced.record_id, by_record_id=kept.record_id)
    for source_id in sources:
        revise_source(world.owner, source_id=source_id, upload=Upload(b"- Mind nothing.\n"))

    move_to(backup)
    work()
    reopen(world.owner, scope_id=world.scope.id, restore_id=Restore.objects.get().id)
    set_heartbeat(world.owner, source_id=sources[1], every=timedelta(days=7))
    assert [standing_of(each) for each in records] == [
        *("current", "disputed", "disputed", "source_silent", "source_silent")
    ]
    assert_audit_passes()

    lost = Dispute.objects.get(revision=doubted.id)
    dismiss_dispute(world.owner, record_id=doubted.record_id, dispute_id=lost.id, reason="It is.")
    for source_id, text in zip(sources, texts[3:], strict=True):
        revise_source(world.owner, source_id=source_id, upload=Upload(text.encode()))
    assert [standing_of(each) for each in (doubted, *outdated)] == ["current"] * 3
