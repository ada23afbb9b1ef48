"""An imported rule file is its own source: stored under its name, and split."""

import time
from collections.abc import Sequence
from dataclasses import replace

from reviewhub.actions.change import CHUNK
from reviewhub.actions.inputs import check_text
from reviewhub.actions.proposals import MAX_RULE_FILE_CHARS, propose_rules
from reviewhub.actions.sources import Upload, push_source
from reviewhub.models import Operation, SourceRevision
from reviewhub.queries.actors import Actor
from reviewhub.queries.batches import batched
from reviewhub.queries.claims import LAPSED, History, Past
from reviewhub.queries.imports import Claimed, Outcome, Problem, Result, left_out
from reviewhub.queries.refusals import Refusal
from reviewhub.queries.sources import full_text, head_revisions
from reviewhub.queries.wordings import histories_through_edits
from reviewhub.text.importers.rows import shown


class RuleFile:
    def __init__(
        self, actor: Actor, scope_id: str, data: bytes, name: str, rules: Sequence[Outcome]
    ) -> None:
        self.actor, self.scope_id = actor, scope_id
        self.title = check_text(name, field="file", limit=200, noun="file's name")
        self.upload = Upload(data, name)
        if self.upload.extracted.media_type != "text/markdown":
            raise Refusal("The file is a web page. Add it as a source, or save its rules as text.")
        if len(self.upload.extracted.text) > MAX_RULE_FILE_CHARS:
            raise Refusal(f"A rule file may have {MAX_RULE_FILE_CHARS:,} characters. Split it.")
        heads = head_revisions().select_related("source")
        self.head = heads.filter(source__scope=scope_id, source__title=name).first()
        if self.head and self.head.source.withdrawn_at:
            raise Refusal(f"The source {shown(name)} was withdrawn, so its rules are not imported.")
        self.revises = bool(self.head and self.head.sha256 != self.upload.sha256)
        self.planned = self._plan(rules)
        # A file with nothing new, such as one whose rules were all erased, is not kept.
        self.is_kept = bool(self.head) or any(x.result == Result.PROPOSED for x in self.planned)

    def notes(self) -> list[str]:
        title = shown(self.title)
        if self.head and self.revises:
            return [
                f"The file becomes revision {self.head.source.head_number + 1} of the source "
                f"{title}. Records that cite that source are held until they are signed for it."
            ]
        if self.head:
            return [f"The source {title} already has exactly this text."]
        if not self.is_kept:
            return ["The file has no new rules, so it is not kept as a source."]
        notes = [f"The file is kept as the source {title}."]
        if any(isinstance(x, Problem) and Past.ERASED.value in x.row.problem for x in self.planned):
            notes.append("Its text still holds an erased claim. Erase the source to remove that.")
        return notes

    def store(self) -> list[Outcome]:
        """Harmless to repeat."""
        if self.is_kept:
            pushed = push_source(
                self.actor, scope_id=self.scope_id, title=self.title, upload=self.upload
            )
            _reconcile(pushed.revision)
            propose_rules(self.actor, source_id=pushed.revision.source_id)
        known = self._histories(self.planned)
        return [_checked(each, known) for each in self.planned]

    def _histories(self, rules: Sequence[Outcome]) -> dict[str, History]:
        claims = [each.proposal.fingerprint for each in rules if isinstance(each, Claimed)]
        known: dict[str, History] = {}
        for chunk in batched(claims, CHUNK):
            known |= histories_through_edits(self.scope_id, chunk)
        return known

    def _plan(self, rules: Sequence[Outcome]) -> list[Outcome]:
        known = self._histories(rules)
        before = full_text(self.head.id) if self.head and self.revises else None
        planned: list[Outcome] = []
        for each in rules:
            if isinstance(each, Problem):
                planned.append(each)
                continue
            history = known.get(each.proposal.fingerprint)
            past = history.past if history else Past.CLOSED
            restated = past in LAPSED and before is not None and each.row.quote not in before
            if past == Past.CLOSED or restated:
                known[each.proposal.fingerprint] = History(Past.OPEN, each.proposal)
                planned.append(replace(each, result=Result.PROPOSED))
            else:
                planned.append(left_out(each, past))
        return planned


def _checked(planned: Outcome, known: dict[str, History]) -> Outcome:
    """Reports as proposed only what now is."""
    if isinstance(planned, Problem) or planned.result != Result.PROPOSED:
        return planned
    if history := known.get(planned.proposal.fingerprint):
        return planned if history.past == Past.OPEN else left_out(planned, history.past)
    return Problem(Result.BAD, planned.row.spoilt_by("This would not be a valid record."))


def _reconcile(revision: SourceRevision) -> None:
    """A changed rule must first become an update of its record, and no worker may be running."""
    # The runner imports this module.
    from reviewhub.jobs.runner import run_operation

    waiting = Operation.objects.filter(
        scope=revision.source.scope_id, kind=Operation.Kind.RECONCILE, plan__revision=revision.id
    )
    while operation := waiting.filter(state=Operation.State.PENDING).first():
        run_operation(operation.id)
        time.sleep(0.05)
    if waiting.filter(state=Operation.State.HELD).exists():
        raise Refusal("The file is stored, but comparing it with its last revision is on hold.")
