"""Made-up claims, the same on every run."""

import random
from collections.abc import Iterator, Sequence
from itertools import count, product
from typing import NamedTuple

_SYLLABLES = [consonant + vowel for consonant in "bdklmnrstv" for vowel in "aeiou"]
WORDS = random.Random(1).sample(["".join(each) for each in product(_SYLLABLES, repeat=3)], 5_000)
_HAN = [chr(0x4E00 + offset) for offset in range(3_000)]


class Text(NamedTuple):
    claim: str
    quote: str


def plain(seed: object = 1) -> Iterator[Text]:
    """A 40-word quote, whose first 12 words are the claim."""
    rng = random.Random(str(seed))
    while True:
        words = rng.choices(WORDS, k=40)
        yield Text(" ".join(words[:12]), " ".join(words))


def mixed(seed: object) -> Iterator[Text]:
    """In each 50, one claim of 200 words and two in Chinese characters."""
    rng, usual = random.Random(f"mixed {seed}"), plain(seed)
    for number in count():
        if number % 50 == 7:
            words = rng.choices(WORDS, k=240)
            yield Text(" ".join(words[:200]), " ".join(words))
        elif number % 25 == 3:
            first, second = ("".join(rng.choices(_HAN, k=30)) + "。" for _ in range(2))
            yield Text(first, first + second)
        else:
            yield next(usual)


def document(texts: Sequence[Text]) -> str:
    return "# Handbook\n\n" + "".join(f"{each.quote}\n\n" for each in texts)
