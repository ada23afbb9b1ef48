"""Several stories at once, each in its own scope, until the run stops them."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count

from chaos.ledger import Ledger
from chaos.people import PASSWORD, Person, Refused, Unanswered
from chaos.plan import Plan
from chaos.story import Story, id_in

STORIES_AT_ONCE = 3
STEPS_PER_STORY = (10, 60)
MODEL = "claude-haiku-5-5"
REVIEWER = "reviewer@example.com"


class Workload:
    def __init__(self, plan: Plan, ports: Sequence[int]) -> None:
        self.ledger = Ledger()
        # Cleared while the workers are behind.
        self.may_go_on = threading.Event()
        self._plan, self._owner, self._reviewer = plan, Person(ports), Person(ports)
        self._to_erase: set[str] = set()
        self._stopping = threading.Event()
        self._tellers = ThreadPoolExecutor(STORIES_AT_ONCE)
        self._running: list[Future[None]] = []
        self._workspace_id = ""

    def set_up(self, first_link: str) -> None:
        """Before any fault: two accounts, and an Anthropic workspace beside the Local one."""
        account = {"password": PASSWORD, "name": "Owner", "email": "owner@example.com"}
        self._owner.submit(self._owner.read(first_link).path, **account)
        workspace = {"key_variable": "ANTHROPIC_API_KEY", "allowed_models": MODEL}
        self._workspace_id = id_in(self._owner.submit("/workspaces/", name="Loopback", **workspace))
        story = self._story("set-up")
        story.begin("", MODEL)
        link = self._reviewer.read(story.invite(REVIEWER)).path
        self._reviewer.submit(link, password=PASSWORD, name="Reviewer")

    def start(self) -> None:
        self._running = [self._tellers.submit(self._tell, n) for n in range(STORIES_AT_ONCE)]

    def raise_if_broken(self) -> None:
        for teller in self._running:
            if teller.done():
                teller.result()

    def stop(self) -> None:
        self._stopping.set()
        self.may_go_on.set()
        self._tellers.shutdown()

    def erase_soon(self, record_or_hash: str) -> None:
        signed = self.ledger.signed.get(record_or_hash)
        self._to_erase.add(signed.record_id if signed else record_or_hash)

    def _story(self, name: str) -> Story:
        rng, batch = self._plan.random(name), self._plan.largest_batch
        return Story(rng, self.ledger, self._owner, self._reviewer, batch)

    def _tell(self, teller: int) -> None:
        rng = self._plan.random(f"teller {teller}")
        for number in count():
            story = self._story(f"story {teller} {number}")
            workspace_id = self._workspace_id if (teller + number) % 2 else ""
            if self._try(partial(self._open, story, workspace_id)):
                for _ in range(rng.randint(*STEPS_PER_STORY)):
                    self._take_a_step(story)
                self._try(story.end)
            if self._stopping.is_set():
                return

    def _open(self, story: Story, workspace_id: str) -> None:
        story.begin(workspace_id, MODEL)
        self._reviewer.submit(story.invite(REVIEWER))

    def _take_a_step(self, story: Story) -> None:
        while True:
            for record_id in list(self._to_erase):
                with suppress(Refused, Unanswered):
                    if story.erase_if_known(record_id):
                        self._to_erase.discard(record_id)
            if self.may_go_on.wait(0.2) or self._stopping.is_set():
                break
        self._try(story.next_step())

    def _try(self, step: Callable[[], None]) -> bool:
        if self._stopping.is_set():
            return False
        try:
            step()
        except Refused as refusal:
            self.ledger.refused.append(str(refusal))
        except Unanswered as failure:
            self.ledger.unanswered.append(str(failure))
        else:
            return True
        return False
