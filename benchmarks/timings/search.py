"""Searching for one word that many claims hold, and for two that few share."""

from benchmarks.client import expect
from benchmarks.context import Context, Timings


def measure(context: Context) -> Timings:
    timings, ids = Timings(), context.seeded.proposal_ids
    for number in context.rounds:
        wanted = ids[number % len(ids)]
        claim = context.client.get(f"/review/{wanted}/").find('class="claim">(.*?)<').split()
        with timings.time("search_one_word"):
            common = context.client.get(f"/search/?q={claim[0]}")
        expect("<mark>" in common.text, "a word of a claim was not found")
        with timings.time("search_two_words"):
            rare = context.client.get(f"/search/?q={claim[0]}+{claim[1]}")
        expect(wanted in rare.text, "a proposal was not found by its words")
    return timings
