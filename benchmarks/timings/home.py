"""A reviewer's home page."""

from benchmarks.context import Context, Timings


def measure(context: Context) -> Timings:
    timings = Timings()
    for _ in context.rounds:
        with timings.time("home"):
            page = context.client.get("/")
        page.find("Proposals to review")
        page.find('aria-label="Age of the queue')
    return timings
