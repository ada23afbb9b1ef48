from tests.web.matrix.stage import EVERYONE, SIGNED_IN, Case

# No provider is configured here. tests/signin has these routes with one.
ABSENT = (404,)

CASES = [
    Case("POST", "account_sso", EVERYONE, statuses=ABSENT),
    Case("GET", "account_sso_return", EVERYONE, statuses=ABSENT),
    Case("GET", "account_prove", SIGNED_IN),
    Case("POST", "account_prove", SIGNED_IN, statuses=ABSENT),
    Case("GET", "account_ways_in", SIGNED_IN),
    Case("POST", "account_ways_in", SIGNED_IN, data=lambda stage: {"unlink": ""}),
]
