"""A record's check questions. They live in its runs, so erasure takes them with the messages."""

from django.db.models import Exists, OuterRef

from reviewhub.models import AnswerCheck, DeliveryItem, Send

SHOWN = 5
RUNS_READ = 50


def saved_questions(record_id: str) -> list[tuple[str, str]]:
    """The latest run, and wording, of each question that tested the record or had only it."""
    checked = AnswerCheck.objects.filter(
        send__delivery=OuterRef("delivery"), revision=OuterRef("revision")
    )
    others = DeliveryItem.objects.filter(delivery=OuterRef("delivery")).exclude(id=OuterRef("id"))
    items = DeliveryItem.objects.filter(
        Exists(checked) | ~Exists(others), revision__record=record_id, routine__in=[False]
    )
    latest = list(items.order_by("-id").values_list("delivery", flat=True)[:RUNS_READ])
    sends = Send.objects.filter(delivery__in=latest, abandoned_at=None, erased_at=None)
    asked: dict[str, list[str]] = {}
    for run_id, prompt in sends.order_by("-delivery", "consumer__slot").values_list(
        "delivery", "prompt"
    ):
        asked.setdefault(run_id, []).append(prompt)
    distinct: dict[tuple[str, ...], str] = {}
    for run_id, prompts in asked.items():
        distinct.setdefault(tuple(prompts), run_id)
    return [(run_id, prompts[0]) for prompts, run_id in distinct.items()][:SHOWN]
