from tests.support.authenticator import SoftPasskey
from tests.web.matrix.stage import OWNER, REVIEWER, SIGNED_IN, Case

EXPORTERS = OWNER | {"auditor"}


def grow(stage):
    SoftPasskey(stage.world.owner)


def decision(stage):
    return {"candidate": stage.world.open(stage.proposal).seen.token()}


CASES = [
    Case("GET", "passkeys", SIGNED_IN),
    Case("POST", "passkey_challenge", REVIEWER, "scope", decision, (200,)),
    Case("GET", "export_scope", EXPORTERS, "scope"),
    Case("POST", "export_scope", EXPORTERS, "scope", statuses=(200,)),
    Case("GET", "export_record", EXPORTERS, "record"),
    Case("POST", "export_record", EXPORTERS, "record", statuses=(200,)),
]
