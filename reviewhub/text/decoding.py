"""The encodings that text files may have."""

import math

from charset_normalizer import CharsetMatch, from_bytes

# In order of preference.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(data: bytes) -> CharsetMatch | None:
    # The library's own ranking and threshold would misread or drop odd but valid UTF-8.
    matches = from_bytes(
        data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    return min(matches, key=lambda found: ENCODINGS.index(found.encoding), default=None)
