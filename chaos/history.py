"""Replays the journal's headers to say what was deliverable when. Shares nothing with the gate."""

from collections import defaultdict
from typing import NamedTuple

from chaos.evidence import Entry


class Revision(NamedTuple):
    record_id: str
    scope_id: str
    proposal_id: str
    source_revision_id: str


class History:
    def __init__(self, journal: list[Entry]) -> None:
        self.revisions: dict[str, Revision] = {}
        self.heads: dict[str, str] = {}
        # For each marked send: its delivery, its consumer, and what was wrong with each revision.
        self.marks: dict[str, tuple[str, str, dict[str, str]]] = {}
        # Records and sources whose erasure has a receipt.
        self.erased: set[str] = set()
        # Holds that no decision of a person explains.
        self.unexplained_holds: list[str] = []
        self._source_of: dict[str, str] = {}
        self._source_heads: dict[str, str] = {}
        self._permissions: dict[str, tuple[str, ...]] = {}
        self._permitted: dict[str, set[str]] = defaultdict(set)
        self._withdrawn: set[str] = set()
        self._disputed: set[str] = set()
        self._erasing: dict[str, list[str]] = defaultdict(list)
        self._rightly_refused: set[str] = set()
        for entry in journal:
            self._apply(entry)

    def is_withdrawn(self, revision_id: str) -> bool:
        record_id, scope_id, _, cited = self.revisions[revision_id]
        return not self._withdrawn.isdisjoint((record_id, scope_id, self._source_of[cited]))

    def objection(self, revision_id: str, consumer_id: str = "") -> str:
        """Why the revision may not be delivered as things stand; empty if it may."""
        if revision_id not in self.revisions:
            return "never approved"
        record_id, scope_id, _, cited = self.revisions[revision_id]
        source_id = self._source_of[cited]
        consumers = {
            consumer
            for permission_id in self._permitted[source_id] | self._permitted[scope_id]
            for consumer in self._permissions[permission_id]
        }
        objections = {
            "withdrawn": self.is_withdrawn(revision_id),
            "not the head": self.heads.get(record_id) != revision_id,
            "disputed": record_id in self._disputed,
            "its source had changed": self._source_heads[source_id] != cited,
            "not permitted": consumer_id not in consumers if consumer_id else not consumers,
        }
        return next((why for why, applies in objections.items() if applies), "")

    def _apply(self, entry: Entry) -> None:
        subject, related = entry.subject, entry.related
        match entry.action:
            case "source.revised":
                self._source_heads[subject], self._source_of[related[0]] = related[0], subject
            case "permission.granted":
                self._permissions[subject] = related[1:]
                self._permitted[related[0]].add(subject)
            case "permission.revoked":
                for permissions in self._permitted.values():
                    permissions.discard(subject)
            case "approval.signed":
                self.revisions[related[0]] = Revision(entry.record, entry.scope, *related[1:3])
            case "revision.accepted":
                self.heads[entry.record] = subject
            case "record.withdrawn" | "source.withdrawn" | "scope.withdrawn":
                self._withdrawn.add(subject)
            case "record.reinstated":
                self._withdrawn.discard(subject)
            case "record.disputed":
                self._disputed.add(subject)
            case "record.dispute_resolved":
                self._disputed.discard(subject)
            case "erasure.requested":
                self._withdrawn.add(subject)
                self._erasing[related[0]].append(subject)
            case "erasure.completed":
                self.erased.update(self._erasing[subject])
            case "send.marked":
                delivery_id, consumer_id, *revision_ids = related
                objections = {each: self.objection(each, consumer_id) for each in revision_ids}
                self.marks[subject] = (delivery_id, consumer_id, objections)
            case "delivery.refused" if self.objection(related[0]):
                self._rightly_refused.add(subject)
            case "hold.opened" if self._rightly_refused.isdisjoint(related):
                self.unexplained_holds.append(f"{subject} on {related[0]}")
