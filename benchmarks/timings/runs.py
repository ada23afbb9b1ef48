"""From asking a question until the page shows both answers."""

from benchmarks.client import expect
from benchmarks.context import Context, Timings

MESSAGE_LINK = r'href="(/runs/messages/\w+/)"'


def measure(context: Context) -> Timings:
    timings, client = Timings(), context.client
    form = client.get(f"/scopes/{context.seeded.scope_id}/runs/new/")
    for count in (1, 50):
        for turn in context.rounds:
            record_ids = context.seeded.record_ids[turn : turn + count]
            with timings.time(f"run_of_{count}"):
                started = client.submit(form, question="What is the rule?", records=record_ids)
                run = client.poll(started.path, ">Answered<", times=2)
            first, second = (client.get(path).text for path in run.find_all(MESSAGE_LINK))
            expect(first == second, "the agents received different messages")
            expect(first.count('"schemaVersion"') == count, "a message has the wrong records")
            expect(all(each in first for each in record_ids), "a message lacks a record")
    return timings
