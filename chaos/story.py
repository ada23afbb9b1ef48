"""The life of one scope, as its owner and its reviewer take it through the pages."""

import hashlib
import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_lowercase

from benchmarks.client import Page
from chaos.ledger import Decision, Ledger, Signed
from chaos.people import Person, Refused

POLICY = {
    **dict.fromkeys(("fresh_project_rule", "fresh_fact", "fresh_preference", "retention"), 30),
    "signatures_required": 1,
    "allow_self_approval": "on",
    "session_cap_cents": "0.10",
    "monthly_cap_cents": "100000",
}


@dataclass(frozen=True)
class Known:
    """A record, as far as its owner has been told."""

    id: str
    source_id: str
    quote: str


def id_in(location: str) -> str:
    return str(re.findall(r"[a-z]{3}_[0-9a-f]{24}", location)[0])


class Story:
    def __init__(
        self, rng: random.Random, ledger: Ledger, owner: Person, reviewer: Person, batch: int
    ) -> None:
        self._largest_batch = batch
        self._rng, self._ledger, self._owner, self._reviewer = rng, ledger, owner, reviewer
        self.scope_id = ""
        self._live: list[Known] = []
        self._stopped: list[Known] = []

    def begin(self, workspace_id: str, model: str) -> None:
        """On the Local workspace, if no other is given."""
        path = f"/scopes/new/?workspace={workspace_id}"
        self.scope_id = id_in(self._owner.submit(path, name=self._word(), model=model, **POLICY))
        self._told("scope.created", self.scope_id)

    def invite(self, email: str) -> str:
        path = f"/scopes/{self.scope_id}/members/"
        reply = self._owner.post(path, repeat=True, email=email, roles="reviewer")
        return Page(path, reply.text).find(r"/link/[\w-]+/")

    def next_step(self) -> Callable[[], None]:
        if len(self._live) < 6:
            return self.approve_rules
        weights = {
            self.approve_rules: 12,
            self.approve_one: 6,
            self.update: 16,
            self.run: 28,
            self.withdraw: 10,
            self.erase_record: 6,
            self.reject: 1,
            self.dispute: 1,
            self.reinstate: 3,
            self.stop_source: 5,
        }
        return self._rng.choices(list(weights), list(weights.values()))[0]

    def end(self) -> None:
        """A third of the scopes are erased, and some are withdrawn."""
        base, luck = f"/scopes/{self.scope_id}/", self._rng.random()
        if luck < 1 / 3:
            self._erase(base, "scope")
        elif luck < 2 / 3:
            self._owner.submit(f"{base}withdraw/", repeat=True)
            self._told("scope.withdrawn", self.scope_id)

    def approve_rules(self) -> None:
        rules = [self._sentence() for _ in range(self._rng.randint(4, self._largest_batch))]
        text = "".join(f"- {rule}\n" for rule in rules)
        path = f"/scopes/{self.scope_id}/sources/new/"
        source_id = id_in(self._owner.submit(path, title=self._word(), text=text, permit="on"))
        self._told("permission.granted", source_id)
        self._belongs_to(source_id, text)
        page = self._reviewer.read(self._owner.submit(f"/sources/{source_id}/split/", repeat=True))
        rows = re.findall(r'name="candidate" value="([^"]+)"([^>]*)>', page.text)
        shown = zip(rows, page.find_all('<pre class="bytes">(.*?)</pre>'), strict=True)
        ticked = {tick: content for (tick, flags), content in shown if "disabled" not in flags}
        records = [self._sign(id_in(tick), content) for tick, content in ticked.items()]
        self._reviewer.submit(page.path, repeat=True, candidate=list(ticked))
        for tick in ticked:
            self._told("approval.signed", id_in(tick))
        self._live += records

    def approve_one(self) -> None:
        self._live.append(self._approve(self._reviewer, self._propose()))

    def update(self) -> None:
        self._correct(self._recent())

    def reinstate(self) -> None:
        if self._stopped:
            self._live.append(self._correct(self._stopped.pop()))

    def reject(self) -> None:
        page = self._reviewer.read(self._propose())
        token = page.field("candidate")
        self._reviewer.submit(page.path, decision="reject", candidate=token, reason="Not so.")
        self._told("proposal.rejected", id_in(page.path))

    def run(self) -> None:
        ids = sorted({self._recent().id for _ in range(self._rng.randint(1, 3))})
        question = f"What about {self._word()}?"
        self._belongs_to(ids[0], question)
        path = f"/scopes/{self.scope_id}/runs/new/"
        self._told(
            "run.requested", id_in(self._reviewer.submit(path, question=question, records=ids))
        )

    def withdraw(self) -> None:
        records = [self._take_out(), *self._live[: self._rng.randrange(self._largest_batch // 2)]]
        self._live = [each for each in self._live if each not in records]
        ticks = "&".join(f"records={each.id}" for each in records)
        self._owner.submit(f"/scopes/{self.scope_id}/withdraw/?{ticks}", repeat=True)
        for record in records:
            self._told("record.withdrawn", record.id)
        self._stopped += records[::-1]

    def dispute(self) -> None:
        record = self._take_out()
        self._reviewer.submit(f"/records/{record.id}/dispute/", repeat=True, reason="Doubtful.")
        self._told("record.disputed", record.id)
        self._stopped.append(record)

    def erase_record(self) -> None:
        self._erase(f"/records/{self._take_out().id}/", "record")

    def erase_if_known(self, record_id: str) -> bool:
        known = [each for each in self._live if each.id == record_id]
        for record in known:
            self._live.remove(record)
            self._erase(f"/records/{record_id}/", "record")
        return bool(known)

    def stop_source(self) -> None:
        """In one of the four ways that stop all of its records."""
        source_id = self._recent().source_id
        self._live = [each for each in self._live if each.source_id != source_id]
        self._stopped = [each for each in self._stopped if each.source_id != source_id]
        base = f"/sources/{source_id}/"
        match self._rng.choice(("revise", "revoke", "withdraw", "erase")):
            case "revise":
                text = f"- {self._sentence()}\n"
                self._belongs_to(source_id, text)
                self._owner.submit(f"{base}revise/", repeat=True, text=text)
                self._told("source.revised", source_id)
            case "revoke":
                form = self._owner.read(base).find(r'action="([^"]*/revoke/)"')
                self._owner.submit(form, repeat=True)
                self._told("permission.revoked", id_in(form.partition("permissions")[2]))
            case "withdraw":
                self._owner.submit(f"{base}withdraw/", repeat=True)
                self._told("source.withdrawn", source_id)
            case "erase":
                self._erase(base, "source")

    def _propose(self) -> str:
        like = self._recent()
        draft = {"claim": self._sentence(), "quote": like.quote, "kind": "fact"}
        return self._owner.submit(f"/sources/{like.source_id}/", **draft)

    def _correct(self, record: Known) -> Known:
        """The owner signs, which is also the acknowledgement that a changed claim needs."""
        form = self._owner.read(f"/records/{record.id}/correct/")
        draft = {"claim": self._sentence(), "quote": record.quote, "kind": "fact"}
        self._belongs_to(record.id, draft["claim"])
        review = self._owner.submit(form.path, revision=form.field("revision"), **draft)
        return self._approve(self._owner, review)

    def _approve(self, person: Person, path: str) -> Known:
        page = person.read(path)
        content = page.find('id="bytes">(.*?)</pre>')
        record = self._sign(id_in(path), content)
        self._belongs_to(record.id, json.loads(content)["claim"])
        person.submit(path, repeat=True, decision="approve", candidate=page.field("candidate"))
        self._told("approval.signed", id_in(path))
        return record

    def _sign(self, proposal_id: str, content: str) -> Known:
        record = json.loads(content)
        signed = Signed(proposal_id, record["recordId"], record["sourceId"])
        self._ledger.signed[hashlib.sha256(content.encode()).hexdigest()] = signed
        return Known(signed.record_id, signed.source_id, record["sourceQuoteOrPointer"])

    def _erase(self, base: str, kind: str) -> None:
        page = self._owner.submit(f"{base}erase/", repeat=True, confirmation=f"erase this {kind}")
        if not page.startswith("/erasures/"):
            raise Refused(f"POST {base}erase/: led to {page}")
        self._told("erasure.requested", id_in(page))

    def _recent(self) -> Known:
        """So that decisions race with work on the same record that is still under way."""
        return self._live[-1 - min(int(self._rng.expovariate(1 / 5)), len(self._live) - 1)]

    def _take_out(self) -> Known:
        record = self._recent()
        self._live.remove(record)
        return record

    def _told(self, action: str, about: str) -> None:
        self._ledger.acknowledged.append(Decision(action, about))

    def _belongs_to(self, owner_id: str, text: str) -> None:
        self._ledger.words.update(dict.fromkeys(re.findall("zq[a-z]{12}", text), owner_id))

    def _word(self) -> str:
        """Found nowhere else, so that any copy of it can be searched for."""
        return "zq" + "".join(self._rng.choices(ascii_lowercase, k=12))

    def _sentence(self) -> str:
        return f"Keep {self._word()} beside {self._word()} and {self._word()}."
