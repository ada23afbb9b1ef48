"""From giving a task until the page shows the session's ID."""

from benchmarks.client import expect
from benchmarks.context import Context, Timings


def measure(context: Context) -> Timings:
    timings, client = Timings(), context.client
    form = client.get(f"/scopes/{context.seeded.scope_id}/work/new/")
    agent = form.find(r'<option value="(con_\w+)"')
    for count in (1, 50):
        for turn in context.rounds:
            record_ids = context.seeded.record_ids[turn : turn + count]
            with timings.time(f"work_session_of_{count}"):
                started = client.submit(form, task="Deploy.", consumer=agent, records=record_ids)
                shown = client.poll(started.path, 'id="session"')
            message = client.get(shown.find(r'href="(/runs/messages/\w+/)"')).text
            expect(message.count('"schemaVersion"') == count, "the message has the wrong records")
            expect(all(each in message for each in record_ids), "the message lacks a record")
    return timings
