"""Searches every place where text could linger, without asking the product where it put any."""

import os
import re
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import redis
from django.conf import settings
from django.db import connection


def spellings(needle):
    """The bytes themselves, as a PostgreSQL dump prints them, and inside base64 at any offset."""
    assert len(needle) >= 8, "a short marker turns up in base64 by chance"
    forms = [needle]
    for offset in range(3):
        whole = (b"\0" * offset + needle)[: (offset + len(needle)) // 3 * 3]
        forms.append(b64encode(whole)[4 if offset else 0 :])
    return [*forms, *(form.hex().encode() for form in forms)]


def _read(paths):
    # In a child: closing a database's file here would drop this process's SQLite locks.
    script = "import sys\nfor p in sys.argv[1:]: sys.stdout.buffer.write(open(p, 'rb').read())"
    names = [str(path) for path in paths if path.is_file()]
    read = subprocess.run([sys.executable, "-Sc", script, *names], capture_output=True, check=True)
    return read.stdout + "\n".join(names).encode()


def database_bytes():
    config = connection.settings_dict
    if connection.vendor == "sqlite":
        path = settings.KEYS_DIR.parent / Path(config["NAME"]).name
        return _read(path.parent.glob(f"{path.name}*"))
    options = ["-h", config["HOST"], "-p", str(config["PORT"] or 5432), "-U", config["USER"]]
    environment = {**os.environ, "PGPASSWORD": config["PASSWORD"]}
    command = ["pg_dump", *options, config["NAME"]]
    return subprocess.run(command, capture_output=True, check=True, env=environment).stdout


def _redis_bytes():
    if not settings.REDIS_URL:
        return b""
    client = redis.Redis.from_url(settings.REDIS_URL)
    readers = {
        b"list": lambda key: client.lrange(key, 0, -1),
        b"set": client.smembers,
        b"zset": lambda key: client.zrange(key, 0, -1),
        b"hash": client.hgetall,
    }
    keys = client.scan_iter(settings.CELERY_BROKER_TRANSPORT_OPTIONS["global_keyprefix"] + "*")
    return repr([(key, readers.get(client.type(key), client.get)(key)) for key in keys]).encode()


def _provider_listings(world):
    beta = world.provider.sdk().beta
    stores = [store.id for store in beta.memory_stores.list(include_archived=True)]
    sessions = list(beta.sessions.list(include_archived=True))
    listings = {
        "memories": [list(beta.memory_stores.memories.list(s, view="full")) for s in stores],
        "versions": [list(beta.memory_stores.memory_versions.list(s, view="full")) for s in stores],
        "sessions": [(each, list(beta.sessions.events.list(each.id))) for each in sessions],
    }
    return {name: repr(listing).encode() for name, listing in listings.items()}


def traces(world, needles, log=""):
    """Place to the needles found there. A SHA-256 is also looked for as its 32 raw bytes."""
    places = {
        "database": database_bytes(),
        "files": _read(settings.DATA_DIR.rglob("*")),
        "provider's files": _read(settings.DATA_DIR.parent.glob("provider.sqlite3*")),
        "redis": _redis_bytes(),
        "log": log.encode(),
        **_provider_listings(world),
    }
    found = {}
    for needle in needles:
        forms = spellings(needle.encode())
        if re.fullmatch("[0-9a-f]{64}", needle):
            forms.append(bytes.fromhex(needle))
        for place, data in places.items():
            if any(form in data for form in forms):
                found.setdefault(place, set()).add(needle)
    return found
