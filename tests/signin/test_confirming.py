"""Whoever makes an invitation can accept it, and must gain nothing by that."""

from io import BytesIO
from urllib.parse import urlsplit
from zipfile import ZipFile

import pytest

from reviewhub.actions.accounts import accept_invitation
from reviewhub.actions.confirmations import confirm_account
from reviewhub.actions.members import invite_customer
from reviewhub.actions.notices import issue_mailed_link
from reviewhub.jobs.export import export_bundle
from reviewhub.models import Person, Revision
from reviewhub.queries.actors import COMMAND, User
from reviewhub.queries.installation import keys
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.signatures import signatures_of
from tests.signin.helpers import invitation, who
from tests.support.world import PASSWORD, client_of, token_of, work


def accepted(link):
    person = accept_invitation(token=token_of(link), user=None, name="N", password=PASSWORD)
    return User(person, "password")


def invited_by(world, user, name, role="reviewer"):
    return accepted(invitation(world, f"{name}@example.com", role, by=user))


def missing(world):
    revision = Revision.objects.get()
    return signatures_of(revision, revision.approvals.all(), world.scope, keys()).missing


def test_accounts_that_one_person_could_hold_give_one_signature(world):
    world.policy(signatures_required=2)
    maker = world.member("owner", "reviewer")
    first, second = (invited_by(world, maker, name) for name in ("first", "second"))
    further = invited_by(world, invited_by(world, maker, "between", "owner"), "further")
    proposal = world.propose()
    world.approve(proposal, by=first)
    # What it signed before it was confirmed stays the signature of whoever held it then.
    confirm_account(COMMAND, person_id=first.id)
    for user in (maker, second, further):
        with pytest.raises(Refusal, match="needs a second person"):
            world.approve(proposal, by=user)
    assert missing(world) == 1

    client_of(world.admin).post(f"/people/{second.id}/", {"confirm": ""})
    second.person.refresh_from_db()
    world.approve(proposal, by=second)
    assert missing(world) == 0


def test_nor_do_they_get_round_a_ban_on_self_approval_even_a_later_one(world):
    maker = world.member("owner", "reviewer")
    other = invited_by(world, maker, "other")
    world.approve(world.propose(by=maker), by=other)
    assert missing(world) == 0
    world.policy(allow_self_approval=False)
    assert missing(world) == 1
    for claim, author, approver in [
        ("Never deploy on a Friday.", maker, other),
        ("Type checking uses MyPy.", other, maker),
    ]:
        proposal = world.propose(claim, by=author)
        with pytest.raises(Refusal, match="needs a second person"):
            world.approve(proposal, by=approver)
        world.approve(proposal, by=world.reviewer)


def test_an_admin_cannot_confirm_an_account_that_could_be_their_own(world):
    Person.objects.filter(id=world.owner.id).update(is_admin=True)
    invited = invited_by(world, world.owner, "invited")
    for user in (world.owner, world.reviewer):
        assert client_of(user).post(f"/people/{invited.id}/", {"confirm": ""}).status_code == 403
    assert "Unconfirmed" in client_of(world.admin).get("/people/").text


def test_the_owner_of_an_address_takes_its_account_from_whoever_made_it(world, guest):
    world.policy(personal=True)
    made = accepted(invite_customer(world.owner, scope_id=world.scope.id, email="c@example.com"))
    makers_session = client_of(made)
    guest.post(urlsplit(issue_mailed_link(made.person)).path)
    assert (who(guest), who(makers_session)) == (made.id, None)
    assert not Person.objects.get(id=made.id).check_password(PASSWORD)


def test_the_offline_verifier_counts_them_as_one_too(world):
    maker = world.member("owner", "reviewer")
    world.approve(world.propose(by=maker), by=invited_by(world, maker, "other"))
    work()
    world.policy(allow_self_approval=False)
    bundle = BytesIO()
    found = export_bundle(COMMAND, scope_id=world.scope.id, record_id=None, into=bundle)
    assert not found.tampered
    assert "The policy needs 1 more" in ZipFile(bundle).read("report.html").decode()
