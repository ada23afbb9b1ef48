import json
from base64 import b64decode

import pytest

from reviewhub.formats.merkle import (
    Frontier,
    InvalidProof,
    consistency_proof,
    inclusion_proofs_of,
    leaf_hash,
    verify_consistency,
    verify_inclusion,
)


class Log:
    """Keeps only what the database keeps: a row for each leaf, and the frontier's two values."""

    def __init__(self, leaves):
        self.rows, self.reads = [], []
        frontier = Frontier()
        self.roots = [frontier.root()]
        for leaf in leaves:
            frontier = Frontier(frontier.size, frontier.peaks)
            self.rows.append(frontier.append(leaf_hash(leaf)))
            self.roots.append(frontier.root())

    def nodes(self, indexes):
        self.reads.append(indexes)
        return {index: self.rows[index] for index in indexes if index < len(self.rows)}


def inclusion_proof(index, size, nodes):
    return inclusion_proofs_of([index], size, nodes)[index]


def vectors(shared, name):
    return json.loads((shared / f"vectors/merkle-{name}.json").read_bytes())


@pytest.fixture
def published(shared):
    return Log(map(bytes.fromhex, vectors(shared, "roots")["leaves_hex"]))


def refuses(verify, *arguments):
    try:
        verify(*arguments)
    except InvalidProof:
        return True
    return False


def test_published_roots(shared, published):
    expected = vectors(shared, "roots")["roots_hex_by_size"]
    assert [root.hex() for root in published.roots] == expected


def test_published_inclusion_cases(shared, published):
    cases = vectors(shared, "inclusion")
    assert len(cases) == 98
    for case in cases:
        index, size = case["leafIdx"], case["treeSize"]
        proof = [b64decode(node) for node in case["proof"]]
        leaf, root = b64decode(case["leafHash"]), b64decode(case["root"])
        assert refuses(verify_inclusion, leaf, index, size, proof, root) == case["wantErr"], case
        if case["name"].endswith("happy-path"):
            assert inclusion_proof(index, size, published.nodes) == proof


def test_published_consistency_cases(shared, published):
    cases = vectors(shared, "consistency")
    assert len(cases) == 98
    for case in cases:
        old, new = case["size1"], case["size2"]
        proof = [b64decode(node) for node in case["proof"]]
        roots = b64decode(case["root1"]), b64decode(case["root2"])
        assert refuses(verify_consistency, old, new, proof, *roots) == case["wantErr"], case
        if case["name"].endswith("happy-path"):
            assert consistency_proof(old, new, published.nodes) == proof


def test_every_proof_in_small_trees_verifies_and_fits_no_other_tree():
    log, fork = (Log([first, *(b"%d" % n for n in range(1, 40))]) for first in (b"0", b"x"))
    for size in range(1, 41):
        root = log.roots[size]
        for index in range(size):
            proof = inclusion_proof(index, size, log.nodes)
            verify_inclusion(leaf_hash(b"%d" % index), index, size, proof, root)
            assert refuses(verify_inclusion, leaf_hash(b"x"), index, size, proof, root)
            old = index + 1
            proof = consistency_proof(old, size, log.nodes)
            verify_consistency(old, size, proof, log.roots[old], root)
            assert refuses(verify_consistency, old, size, proof, fork.roots[old], root)
            assert refuses(verify_consistency, old, size, proof, log.roots[old], fork.roots[size])


def test_a_proof_reads_a_few_rows_once():
    log = Log(b"%d" % n for n in range(4095))
    inclusion_proof(5, 4095, log.nodes)
    consistency_proof(5, 4095, log.nodes)
    assert len(log.reads) == 2
    assert max(map(len, log.reads)) <= 24


def test_missing_or_damaged_state_is_refused():
    log = Log([b"a", b"b"])
    with pytest.raises(InvalidProof, match="entry 2 are missing"):
        inclusion_proof(0, 3, log.nodes)
    log.rows[1] = log.rows[1][:32]
    with pytest.raises(InvalidProof, match="entry 1 are missing or damaged"):
        inclusion_proof(0, 2, log.nodes)
    with pytest.raises(InvalidProof, match="do not fit"):
        Frontier(3, bytes(32))
