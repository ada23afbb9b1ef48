from tests.web.matrix.stage import MEMBERS, OWNER, SIGNED_IN, Case

# The stage's scope is open. tests/backup shows the page of a frozen one to each role.
CASES = [
    Case("GET", "frozen_scopes", SIGNED_IN),
    Case("GET", "restored", MEMBERS, "scope", statuses=(302,)),
    Case("POST", "restored", OWNER, "scope"),
]
