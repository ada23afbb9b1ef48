"""A missed floor must fail the benchmark."""

import pytest

from benchmarks.flat.compare import KINDS, compare
from benchmarks.versus.compare import WORK, row_of


@pytest.mark.parametrize(
    ("change", "missed"),
    [({"ms": 20}, False), ({"ms": 21}, True), ({"queries": 6}, True), ({"wrong": "500"}, True)],
)
def test_a_flat_request_is_quick_right_and_makes_no_more_queries(monkeypatch, change, missed):
    monkeypatch.setattr("benchmarks.flat.compare.NOT_TIMED", {})
    small = {f"{kind} home": {"ms": 10, "queries": 5, "wrong": ""} for kind in KINDS}
    large = small | {"page home": small["page home"] | change}
    assert compare(small, large).missed == (["Pages", "`page home`"] if missed else [])


@pytest.mark.parametrize(
    ("figure", "own", "met"),
    [
        ("import_per_s", 600, True),
        ("import_per_s", 599, False),
        ("memory_mib", 200, True),
        ("memory_mib", 201, False),
    ],
)
def test_a_rate_must_be_higher_than_the_peers_and_a_cost_lower(figure, own, met):
    work = next(each for each in WORK if each.figure == figure)
    assert row_of(work, 10_000, {figure: own}, {figure: 300}).met is met
    assert row_of(work, 10_000, {figure: own}).met is None
