"""No legitimate history raises an alarm, at any step of it."""

from datetime import timedelta

from django.utils import timezone

from reviewhub.actions.accounts import accept_invitation
from reviewhub.actions.erasures import erase
from reviewhub.actions.members import invite, set_roles
from reviewhub.actions.retention import set_retention
from reviewhub.models import Revision
from reviewhub.queries.journal import Reader
from reviewhub.queries.removal import Target
from reviewhub.queries.report import report
from tests.support.audit import assert_audit_passes
from tests.support.authenticator import SoftPasskey
from tests.support.world import PASSWORD, client_of, token_of, work


def test_temporary_roles_and_erasure_of_a_record_a_source_and_the_scope(world):
    owner, scope, began = world.owner, world.scope, timezone.now()
    link = invite(
        owner,
        scope_id=scope.id,
        email="guest@example.com",
        roles=["auditor"],
        audit_ends_at=began + timedelta(days=1),
    )
    guest = accept_invitation(token=token_of(link), user=None, name="Guest", password=PASSWORD)
    assert_audit_passes()
    set_roles(owner, scope_id=scope.id, person_id=guest.id, roles=["auditor", "reviewer"])
    set_retention(owner, scope_id=scope.id, days=7)
    first, second = world.stored(), world.stored("Never deploy on a Friday.")
    world.check(world.run(first, second), first)
    for row in (first.record, world.source, scope):
        erase(owner, row, confirmation=Target.of(row).confirmation)
        assert_audit_passes()
        work()
        assert_audit_passes()
    assert not Revision.objects.exists()
    erasures = report(Reader.of(owner), scope.id, began, timezone.now()).sections[-1]
    assert [bool(took) for _, _, took in erasures.rows] == [True] * 3
    for page in ("", "deliverable/", "report/"):
        assert client_of(owner).get(f"/journal/{page}", {"scope": scope.id}).status_code == 200


def test_a_batch_signed_by_passkey_and_the_erasure_of_one_of_it(world):
    first, second = world.propose(), world.propose("Never deploy on a Friday.")
    SoftPasskey(world.reviewer).approve(world, first, second)
    work()
    assert_audit_passes()
    erase(world.owner, first, confirmation="erase this proposal")
    work()
    assert Revision.objects.get().proposal == second
    assert_audit_passes()
