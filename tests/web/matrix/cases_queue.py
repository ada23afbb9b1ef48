from tests.web.matrix.stage import OPERATORS, SIGNED_IN, Case

# Older than every proposal: it acts only on what its sender may decide, so anyone may send it.
NONE_COUNTED = {"act": "reject", "last": "prp_" + "0" * 24, "count": 0, "reason": "No."}

CASES = [
    Case("GET", "matching", SIGNED_IN),
    Case("POST", "matching", SIGNED_IN, data=lambda stage: NONE_COUNTED),
    Case("GET", "offer_pause", SIGNED_IN),
    Case("POST", "assign", OPERATORS, "proposal", lambda s: {"assignee": s.world.reviewer.id}),
]
