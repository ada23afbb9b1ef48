"""The RFC 6962 Merkle tree over journal headers.

Each leaf is stored with the hashes of the complete subtrees that end at it, so an append, a root
and a proof each touch a logarithmic number of hashes.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce

HASH_BYTES = 32
EMPTY_ROOT = hashlib.sha256().digest()

# Given leaf indexes, returns what Frontier.append returned for each.
Nodes = Callable[[Collection[int]], Mapping[int, bytes]]


class InvalidProof(ValueError):
    pass


def leaf_hash(data: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


class Frontier:
    """The roots of a tree's complete subtrees, largest first: all that an append needs."""

    def __init__(self, size: int = 0, peaks: bytes = b"") -> None:
        if size < 0 or len(peaks) != size.bit_count() * HASH_BYTES:
            raise InvalidProof(f"The peaks do not fit a tree of {size} leaves.")
        self.size = size
        self.peaks = bytes(peaks)

    def append(self, leaf_hash: bytes) -> bytes:
        """Return the hashes of the complete subtrees that end at this leaf, lowest first."""
        _check_hashes([leaf_hash])
        self.size += 1
        completed = [leaf_hash]
        for _ in range(_trailing_zeros(self.size)):
            completed.append(node_hash(self.peaks[-HASH_BYTES:], completed[-1]))
            self.peaks = self.peaks[:-HASH_BYTES]
        self.peaks += completed[-1]
        return b"".join(completed)

    def root(self) -> bytes:
        starts = range(0, len(self.peaks), HASH_BYTES)
        return _fold([self.peaks[start : start + HASH_BYTES] for start in starts])


def inclusion_proofs_of(indexes: Iterable[int], size: int, nodes: Nodes) -> dict[int, list[bytes]]:
    """Many proofs for one call of `nodes`; a hash that they share is worked out once."""
    paths = {index: _inclusion_path(index, size) for index in indexes}
    spans = list({span for path in paths.values() for span in path})
    hashes = dict(zip(spans, _span_hashes(spans, nodes), strict=True))
    return {index: [hashes[span] for span in path] for index, path in paths.items()}


def consistency_proof(old: int, new: int, nodes: Nodes) -> list[bytes]:
    return _span_hashes(_consistency_path(old, new), nodes)


def verify_inclusion(
    leaf_hash: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes
) -> None:
    path = _inclusion_path(index, size)
    _check_proof(proof, path)
    _check_hashes([leaf_hash])
    node = leaf_hash
    for span, sibling in zip(path, proof, strict=True):
        node = node_hash(sibling, node) if span.stop <= index else node_hash(node, sibling)
    if node != root:
        raise InvalidProof(f"Entry {index} is not in the tree of {size} entries.")


def verify_consistency(
    old: int, new: int, proof: Sequence[bytes], old_root: bytes, new_root: bytes
) -> None:
    """Check that the tree of `new` leaves starts with the tree of `old` leaves."""
    path = _consistency_path(old, new)
    _check_proof(proof, path)
    old_node = new_node = old_root
    for span, node in zip(path, proof, strict=True):
        if span.stop == old:
            old_node = new_node = node
        elif span.stop < old:
            old_node, new_node = node_hash(node, old_node), node_hash(node, new_node)
        else:
            new_node = node_hash(new_node, node)
    if old_node != old_root or new_node != new_root:
        raise InvalidProof(f"The tree of {new} entries does not extend the tree of {old}.")


def _inclusion_path(index: int, size: int) -> list[range]:
    """The leaves under each hash of the proof, from the leaf upwards."""
    if not 0 <= index < size < 2**63:
        raise InvalidProof(f"A tree of {size} entries has no entry {index}.")
    path, span = [], range(size)
    while len(span) > 1:
        left, right = _split(span)
        span, sibling = (left, right) if index < left.stop else (right, left)
        path.append(sibling)
    return path[::-1]


def _consistency_path(old: int, new: int) -> list[range]:
    if not 0 < old <= new < 2**63:
        raise InvalidProof(f"No proof leads from a tree of {old} entries to one of {new}.")
    path, span = [], range(new)
    while span.stop != old:
        left, right = _split(span)
        span, sibling = (left, right) if old <= left.stop else (right, left)
        path.append(sibling)
    # A span that starts at 0 is the whole old tree, whose root the verifier already has.
    if span.start:
        path.append(span)
    return path[::-1]


def _split(span: range) -> tuple[range, range]:
    left_size = 1 << ((len(span) - 1).bit_length() - 1)
    return span[:left_size], span[left_size:]


def _span_hashes(spans: list[range], nodes: Nodes) -> list[bytes]:
    subtrees = [_complete_subtrees(span) for span in spans]
    stored = nodes({last for parts in subtrees for last, _ in parts})

    def stored_hash(last: int, level: int) -> bytes:
        hashes = stored.get(last, b"")
        if len(hashes) != (_trailing_zeros(last + 1) + 1) * HASH_BYTES:
            raise InvalidProof(f"The stored hashes of entry {last} are missing or damaged.")
        return bytes(hashes[level * HASH_BYTES : (level + 1) * HASH_BYTES])

    return [_fold([stored_hash(*part) for part in parts]) for parts in subtrees]


def _complete_subtrees(span: range) -> list[tuple[int, int]]:
    """The last leaf and the level of each, from left to right."""
    parts = []
    while span:
        level = len(span).bit_length() - 1
        span = span[1 << level :]
        parts.append((span.start - 1, level))
    return parts


def _fold(peaks: list[bytes]) -> bytes:
    if not peaks:
        return EMPTY_ROOT
    return reduce(lambda right, left: node_hash(left, right), reversed(peaks))


def _trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1


def _check_proof(proof: Sequence[bytes], path: list[range]) -> None:
    if len(proof) != len(path):
        raise InvalidProof(f"The proof has {len(proof)} hashes instead of {len(path)}.")
    _check_hashes(proof)


def _check_hashes(hashes: Sequence[bytes]) -> None:
    if any(len(value) != HASH_BYTES for value in hashes):
        raise InvalidProof(f"A hash is not {HASH_BYTES} bytes long.")
