from reviewhub.actions.accounts import invite_to_site
from reviewhub.actions.members import invite
from reviewhub.actions.scopes import create_scope
from reviewhub.actions.workspaces import add_workspace
from reviewhub.queries.people import usable_link
from tests.support.world import PASSWORD, token_of
from tests.web.matrix.stage import ADMIN, EVERYONE, HOSTILE, MEMBERS, OWNER, SIGNED_IN, Case

POLICY = {
    "fresh_project_rule": 1,
    "fresh_fact": 1,
    "fresh_preference": 1,
    "signatures_required": 1,
    "retention": 30,
    "session_cap_cents": "0.50",
    "monthly_cap_cents": "20",
}
# What these answer depends on the account's own second factors, which is allauth's business.
ALLAUTH_STATUSES = (200, 302, 404)
OWN_ACCOUNT = """
    account_reauthenticate account_change_password account_set_password mfa_index mfa_reauthenticate
    mfa_activate_totp mfa_deactivate_totp mfa_view_recovery_codes mfa_generate_recovery_codes
    mfa_download_recovery_codes mfa_list_webauthn mfa_add_webauthn mfa_reauthenticate_webauthn
"""
ENTRANCE = "account_login account_logout account_signup account_inactive mfa_authenticate"


def prepare(stage):
    world = stage.world
    stage.token = stage.invite("reviewer")
    stage.invitation = usable_link(stage.token)
    stage.site_invitation = usable_link(
        token_of(invite_to_site(world.admin, email="admin@\u202e.example.com", roles=["admin"]))
    )
    stage.member, stage.key, stage.local = world.auditor, 1, stage.scope.workspace
    stage.workspace = workspace(stage, HOSTILE)


def workspace(stage, name):
    return add_workspace(
        stage.world.admin,
        name=name,
        key_variable="ANTHROPIC_API_KEY",
        provider_id="",
        allowed_models=["claude-haiku-5-5"],
    )


def grow(stage):
    world = stage.world
    for _ in range(2):
        email = f"more{stage.local.scopes.count()}@example.com"
        world.member("reviewer", "auditor")
        invite(world.owner, scope_id=stage.scope.id, email=email, roles=["owner"])
        invite_to_site(world.admin, email=email, roles=[])
        create_scope(world.admin, name=email, workspace=stage.local)
        workspace(stage, email)


def inviting(role):
    return lambda stage: {"email": "new@example.com", "roles": role}


def new_workspace(stage):
    return {"name": "Second", "key_variable": "ANTHROPIC_API_KEY", "allowed_models": "a-model"}


CASES = [
    Case("GET", "home", SIGNED_IN),
    Case("GET", "journal", SIGNED_IN),
    Case("GET", "scopes", SIGNED_IN),
    Case("GET", "new_scope", ADMIN),
    Case("POST", "new_scope", ADMIN, data=lambda s: {**POLICY, "name": "New"}),
    Case("GET", "policy", MEMBERS, "scope"),
    Case("POST", "policy", OWNER, "scope", lambda s: POLICY),
    Case("GET", "members", MEMBERS, "scope"),
    Case("POST", "members", OWNER, "scope", inviting("owner"), (200,)),
    Case("POST", "member", OWNER, "scope member", lambda s: {"roles": "owner"}),
    Case("POST", "cancel_invitation", OWNER, "invitation"),
    Case("POST", "cancel_invitation", ADMIN, "site_invitation"),
    Case("GET", "agents", MEMBERS | ADMIN, "scope"),
    Case("POST", "agents", ADMIN, "scope", lambda s: {"renew_environment": ""}),
    Case("POST", "agents", ADMIN, "scope", lambda s: {"revoke": "0" * 64}),
    Case("GET", "workspaces", ADMIN),
    Case("POST", "workspaces", ADMIN, data=new_workspace),
    Case("GET", "workspace", ADMIN, "local"),
    Case("GET", "workspace", ADMIN, "workspace"),
    Case("POST", "workspace", ADMIN, "workspace", lambda s: {"allowed_models": "a-model"}),
    Case("GET", "people", ADMIN),
    Case("POST", "people", ADMIN, "", inviting("admin"), (200,)),
    Case("POST", "person", ADMIN, "member", lambda s: {"admin": "on", "active": "on"}),
    Case("GET", "link", EVERYONE, "token"),
    Case("POST", "link", EVERYONE, "token", lambda s: {"name": "New", "password": PASSWORD}),
    *(
        Case(method, route, allowed, ids, statuses=(*ALLAUTH_STATUSES, 405))
        for routes, allowed, ids in [
            (ENTRANCE, EVERYONE, ""),
            (OWN_ACCOUNT, SIGNED_IN, ""),
            ("mfa_remove_webauthn mfa_edit_webauthn", SIGNED_IN, "key"),
        ]
        for route in routes.split()
        for method in ("GET", "POST")
    ),
]
