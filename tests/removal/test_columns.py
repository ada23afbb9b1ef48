"""Every column that could hold text or a hash needs a decision about its erasure."""

from django.apps import apps
from django.db import models

from reviewhub.models.fields import IdField

# Erasure deletes these rows, and so every row that hangs from one by CASCADE.
DELETED = {
    f"reviewhub.{name}"
    for name in ["Proposal", "Revision", "Approval", "Receipt", "SourceRevision", "Chunk", "Hold"]
} | {"reviewhub.ImportProblem"}
# A send's row stays, but erasure deletes the rows that hang from it.
CHILDREN_DELETED = DELETED | {"reviewhub.Send"}
BLANKED = {
    "reviewhub.Send": "prompt message message_sha256 answer problem tool_events",
    "reviewhub.Source": "title",
    "reviewhub.Record": "memory_id",
    "reviewhub.Entry": "detail salt",
    "reviewhub.Joint": "task message salt answer tool_events",
    "reviewhub.InboxSession": "agent_name task instructions mounts problem",
    "reviewhub.Dream": "instructions problem",
    "reviewhub.Import": "details",
}
KEPT = {
    "people, sign-in and set-up, which no claim or source reaches": {
        "reviewhub.Person": "password email name vouched_by",
        "reviewhub.Identity": "issuer subject",
        "reviewhub.Link": "token_hash email roles",
        "reviewhub.Passkey": "credential_id rp_id key envelope",
        "reviewhub.Workspace": "name key_variable provider_id allowed_models",
        "reviewhub.Scope": "name environment_id",
        "reviewhub.Store": "provider_id",
        "reviewhub.Consumer": "name agent_id pinned setup",
        "reviewhub.ApiToken": "secret_hash name rights",
        "reviewhub.Attestation": "digest summary",
        "reviewhub.Send": "isolation",
        "reviewhub.MovePlan": "model",
        "auth.Permission": "name codename",
        "auth.Group": "name",
        "contenttypes.ContentType": "app_label model",
        "sessions.Session": "session_key session_data",
        "account.EmailAddress": "email",
        "account.EmailConfirmation": "key",
        "mfa.Authenticator": "data",
    },
    "IDs, counts and fixed sentences": {
        "reviewhub.Permission": "consumers envelope",
        "reviewhub.Extension": "envelope",
        "reviewhub.Send": "session_id event_id stop_reason usage",
        "reviewhub.Operation": "plan",
        "reviewhub.Erasure": "awaited cited erased_sources shared_sources counts envelope",
        "reviewhub.Audit": "problems",
        "reviewhub.Import": "counts",
        "reviewhub.IdempotencyKey": "reply",
        "reviewhub.InboxVersion": "version_id memory_id author unusable_lines",
        "reviewhub.InboxSession": "agent_id model session_id",
        "reviewhub.Dream": "provider_id session_id model session_ids usage",
        "reviewhub.Leftover": "sentence",
    },
    "hashes of salted or keyed values": {
        "reviewhub.Entry": "header nodes",
        "reviewhub.JournalHead": "origin peaks",
        "reviewhub.RemovalBatch": "sha256 unwritten",
        "reviewhub.SignedCheckpoint": "note",
        "reviewhub.ErasedFingerprint": "fingerprint",
        "reviewhub.IdempotencyKey": "key_mac request_mac",
    },
    "may quote a provider's error, and is cleared when the work ends or is cancelled": {
        "reviewhub.Operation": "note"
    },
    "always empty: an identity is kept as `Identity`, and no provider's token is kept": {
        "socialaccount.SocialApp": "provider provider_id name client_id secret key settings",
        "socialaccount.SocialAccount": "provider uid extra_data",
        "socialaccount.SocialToken": "token token_secret",
    },
    "deleted on release, which must come before erasure": {"reviewhub.LegalHold": "reason"},
}
HOLDERS = (models.CharField, models.TextField, models.JSONField, models.BinaryField)


def goes_with_its_row(model):
    parents = [
        field.related_model
        for field in model._meta.concrete_fields
        if field.is_relation and field.remote_field.on_delete is models.CASCADE
    ]
    return model._meta.label in DELETED or any(
        parent._meta.label in CHILDREN_DELETED
        or (parent is not model and goes_with_its_row(parent))
        for parent in parents
    )


def test_every_column_has_an_erasure_rule():
    columns = {
        (model._meta.label, field.name)
        for model in apps.get_models()
        if not goes_with_its_row(model)
        for field in model._meta.concrete_fields
        if isinstance(field, HOLDERS) and not isinstance(field, IdField) and not field.choices
    }
    ruled = {
        (label, name)
        for rules in (BLANKED, *KEPT.values())
        for label, names in rules.items()
        for name in names.split()
    }
    assert columns == ruled
