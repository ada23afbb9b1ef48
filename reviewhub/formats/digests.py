"""Content hashes, always written as lowercase hexadecimal SHA-256."""

import hashlib
import re

SHA256_HEX = re.compile(r"[0-9a-f]{64}")


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
