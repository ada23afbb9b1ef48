"""Credentials, keys and admins that were taken away after a backup stay taken away."""

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from allauth.mfa.webauthn.internal.auth import WebAuthn
from fido2 import webauthn
from fido2.cose import ES256

from reviewhub.actions.accounts import change_account, note_account_event
from reviewhub.actions.change import site_change
from reviewhub.actions.keys import rotate_in
from reviewhub.actions.passkeys import remove_passkey
from reviewhub.actions.recovery import reset_account
from reviewhub.models import Passkey, Person
from reviewhub.queries.actors import COMMAND
from reviewhub.queries.installation import keys
from tests.support.audit import assert_audit_passes
from tests.support.authenticator import SoftPasskey
from tests.support.keys import own_keys  # noqa: F401


def add_passkey(user):
    """One that signs in as well as approves. Returns its credential ID."""
    passkey = SoftPasskey(user)
    credential_id = passkey.id
    key = ES256.from_cryptography_key(passkey.private.public_key())
    attested = webauthn.AttestedCredentialData.create(bytes(16), credential_id, key)
    data = webauthn.AuthenticatorData.create(bytes(32), 0x45, 0, attested)
    response = webauthn.AuthenticatorAttestationResponse(
        client_data=webauthn.CollectedClientData.create("webauthn.create", b"asked", "origin"),
        attestation_object=webauthn.AttestationObject.create("none", data, {}),
    )
    registered = webauthn.RegistrationResponse(raw_id=credential_id, response=response)
    WebAuthn.add(user.person, "Laptop", dict(registered))
    return credential_id


def test_a_removed_passkey_and_a_reset_account_stay_so(world, back_up, move_to):
    lost, kept = add_passkey(world.reviewer), add_passkey(world.reviewer)
    add_passkey(world.owner)
    TOTP.activate(world.owner.person, generate_totp_secret())
    assert world.owner.person.has_usable_password()
    backup = back_up()
    remove_passkey(world.reviewer, credential_id=lost)
    reset_account(COMMAND, email=world.owner.person.email)

    said = move_to(backup).said
    assert [each.credential_id for each in Passkey.objects.usable()] == [kept]
    factor = Authenticator.objects.get().wrap()
    assert factor.authenticator_data.credential_data.credential_id == kept
    assert not Person.objects.get(id=world.owner.id).has_usable_password()
    assert f"{world.owner.person.email} needs `reviewhub login-link`" in said
    assert_audit_passes()


@pytest.mark.usefixtures("own_keys")
def test_a_retired_key_never_signs_again(world, back_up, move_to):
    retired = keys().public_keys[0]
    world.stored()
    backup = back_up()
    with site_change(COMMAND) as change:
        rotate_in(change)

    assert "rotated again" in move_to(backup).said
    keys.cache_clear()
    assert keys().public_keys[1:] == (retired,)
    world.approve(world.propose("Never deploy on a Friday."))
    assert_audit_passes()


def test_an_admin_is_appointed_only_where_a_restore_left_none(world, back_up, move_to):
    backup, heir = back_up(), world.reviewer
    change_account(world.admin, person_id=heir.id, admin=True, auditor=False, active=True)
    heir.person.refresh_from_db()
    change_account(heir, person_id=world.admin.id, admin=False, auditor=False, active=True)

    new = move_to(backup)
    assert "No site admin is left" in new.said
    assert "No account has" in new.command("appoint-admin", "nobody@example.com").stderr
    assert new.command("appoint-admin", heir.person.email.upper()).returncode == 0
    again = new.command("appoint-admin", world.admin.person.email)
    assert (again.returncode, "There is an active site admin" in again.stderr) == (1, True)
    assert Person.objects.get(is_admin=True) == heir.person
    assert_audit_passes()


def test_a_removed_app_and_replaced_recovery_codes_do_not_come_back(world, back_up, move_to):
    for user in (world.owner, world.reviewer):
        TOTP.activate(user.person, generate_totp_secret())
        RecoveryCodes.activate(user.person)
    backup = back_up()
    note_account_event(world.owner, "account.factor_removed", factor="totp")
    note_account_event(world.reviewer, "account.factor_reset", factor="recovery_codes")

    said = move_to(backup).said
    assert list(Authenticator.objects.values_list("user", "type")) == [(world.reviewer.id, "totp")]
    assert f"{world.owner.person.email} has lost a second factor" in said
    assert f"{world.reviewer.person.email} has no recovery codes" in said
