"""Label Studio's side. It runs only where the one network interface is loopback."""

import gzip
import json
import os
import random
import re
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psycopg

from benchmarks.client import LONGEST_SECONDS, Client, Page, expect
from benchmarks.context import PAGE_ROWS, REVIEWER, WARM_UP, Timings
from benchmarks.memory import resident_mib, watching
from benchmarks.server import scratch_database, wait_for
from benchmarks.texts import WORDS
from benchmarks.versus.records import records

VERSION = "1.23.2"
SIGN_IN = "/user/login/"
IMPORT_BATCH = 5_000
# What this version's review page goes on to load from its scripts.
LATE_ASSETS = [f"/react-app/{number}.js" for number in (99, 167, 288, 358, 594, 855)]
LATE_ASSETS += [f"/react-app/{number}.css" for number in (167, 358, 855)]
NO_CALLS_HOME = {
    **dict.fromkeys(("COLLECT_ANALYTICS", "LATEST_VERSION_CHECK"), "false"),
    **dict.fromkeys(("SENTRY_DSN", "FRONTEND_SENTRY_DSN"), ""),
    "FEATURE_FLAGS_OFFLINE": "true",
}
FORM = (
    "<View>"
    + "".join(f'<Text name="{each}" value="${each}"/>' for each in ("claim", "quote", "source_id"))
    + '<Choices name="verdict" toName="claim"><Choice value="Yes"/><Choice value="No"/></Choices>'
    + "</View>"
)
YES = {"from_name": "verdict", "to_name": "claim", "type": "choices", "value": {"choices": ["Yes"]}}


def measure(venv: Path, size: int, samples: int) -> dict[str, Any]:
    """Runs this module in a network namespace of its own."""
    with ExitStack() as stack:
        database = {}
        if url := os.environ.get("DATABASE_URL"):
            database = _through_socket(stack.enter_context(scratch_database(url)))
        isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        order = json.dumps([str(venv.resolve()), size, samples, database])
        command = [*isolated, sys.executable, "-m", __name__]
        return dict(json.loads(subprocess.check_output(command, input=order.encode())))


def _through_socket(url: str) -> dict[str, str]:
    """The namespace has no route to the server's port."""
    with psycopg.connect(url) as connection:
        (folders,) = connection.execute("SHOW unix_socket_directories").fetchall()[0]
        info = connection.info
        return {
            "DJANGO_DB": "postgresql",
            "POSTGRE_HOST": folders.split(",")[0],
            "POSTGRE_PORT": str(info.port),
            "POSTGRE_NAME": info.dbname,
            "POSTGRE_USER": info.user,
            "POSTGRE_PASSWORD": info.password,
        }


@dataclass(frozen=True)
class Running:
    client: Client
    pid: int
    start_s: float

    def call(self, path: str, body: object = None) -> Any:
        """On a new connection, since its server is about 40 ms slower on a used one."""
        self.client.close()
        if body is None:
            return json.loads(self.client.get(path).text)
        data, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}
        return json.loads(self.client.request("POST", path, data, headers).text)


@contextmanager
def _running(venv: Path, home: Path, environment: dict[str, str]) -> Iterator[Running]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [f"{venv}/bin/label-studio", "start", "--no-browser"]
    command += ["--internal-host", "127.0.0.1", "--port", str(port)]
    log, began = home / "log", time.perf_counter()
    with (
        log.open("w") as out,
        subprocess.Popen(
            command, env=environment, cwd=home, stdin=subprocess.DEVNULL, stdout=out, stderr=out
        ) as process,
        closing(Client(f"http://127.0.0.1:{port}")) as client,
    ):

        def sign_in_page() -> Page | None:
            expect(process.poll() is None, log.read_text()[-2_000:])
            client.close()
            with suppress(ConnectionError):
                return client.get(SIGN_IN)
            return None

        try:
            form = wait_for(sign_in_page, LONGEST_SECONDS)
            peer = Running(client, process.pid, round(time.perf_counter() - began, 2))
            password = environment["LABEL_STUDIO_PASSWORD"]
            client.submit(form, email=REVIEWER, password=password, persist_session="on")
            expect(peer.call("/api/current-user/whoami")["email"] == REVIEWER, "not signed in")
            yield peer
        finally:
            process.terminate()


def _measure_here(venv: Path, size: int, samples: int, database: dict[str, str]) -> dict[str, Any]:
    expect([name for _, name in socket.if_nameindex()] == ["lo"], "the peer could reach outside")
    rows = records(size)
    with TemporaryDirectory(prefix="reviewhub-peer-") as folder:
        environment = {
            **dict.fromkeys(("HOME", "LABEL_STUDIO_BASE_DATA_DIR"), folder),
            "PATH": os.defpath,
            "LABEL_STUDIO_USERNAME": REVIEWER,
            "LABEL_STUDIO_PASSWORD": secrets.token_hex(12),
            **NO_CALLS_HOME,
            **database,
        }
        with _running(venv, Path(folder), environment) as peer:
            release = peer.call("/api/version")["release"]
            expect(release == VERSION, f"this is Label Studio {release}, not {VERSION}")
            project = peer.call("/api/projects/", {"title": "Claims", "label_config": FORM})["id"]
            began = time.perf_counter()
            with watching([peer.pid]) as peak:
                for first in range(0, size, IMPORT_BATCH):
                    some = rows[first : first + IMPORT_BATCH]
                    reply = peer.call(f"/api/projects/{project}/import", some)
                    expect(reply["task_count"] == len(some), "not every row was imported")
            figures: dict[str, Any] = {
                "first_start_s": peer.start_s,
                "import_per_s": round(size / (time.perf_counter() - began)),
                "import_peak_mib": peak.mib,
            }
        os.sync()
        with _running(venv, Path(folder), environment) as peer:
            figures["later_start_s"] = peer.start_s
            figures["latency_ms"] = _review(peer, project, rows, samples).percentiles()
            figures["memory_mib"] = resident_mib([peer.pid])
            figures["assets_kb"] = _assets_kb(peer.client, project)
    return figures


def _tab(peer: Running, project: int, word: str = "") -> int:
    """A saved list with the columns that a browser would show, of the quotes with that word."""
    columns = peer.call(f"/api/dm/columns?project={project}")["columns"]
    hidden = {
        mode: [
            f"tasks:{each['id']}"
            for each in columns
            if not each.get("visibility_defaults", {}).get(mode, True)
        ]
        for mode in ("explore", "labeling")
    }
    holds = {"filter": "filter:tasks:data.quote", "operator": "contains", "type": "String"}
    filters = {"conjunction": "and", "items": [{**holds, "value": word}] if word else []}
    tab = {"title": word or "All", "hiddenColumns": hidden, "filters": filters}
    return int(peer.call("/api/dm/views", {"project": project, "data": tab})["id"])


def _review(peer: Running, project: int, rows: list[dict[str, str]], samples: int) -> Timings:
    timings, rng, everything = Timings(), random.Random(1), _tab(peer, project)
    listing = f"/api/tasks?project={project}&page=1&page_size={PAGE_ROWS}&view="
    following = f"/api/dm/actions?project={project}&id=next_task&tabID={everything}"
    task, decided = peer.call(following, {"project": project}), set()
    for _ in range(WARM_UP + samples):
        with timings.time("empty_view"):
            peer.call("/health/")

        with timings.time("queue"):
            page = peer.call(f"{listing}{everything}")
        expect((len(page["tasks"]), page["total"]) == (PAGE_ROWS, len(rows)), "the queue is wrong")

        row = rng.choice(page["tasks"])
        with timings.time("open"):
            opened = peer.call(f"/api/tasks/{row['id']}?project={project}")
        expect(opened["data"] == row["data"], "another task was opened")

        decided.add(task["id"])
        with timings.time("decision"):
            path = f"/api/tasks/{task['id']}/annotations?project={project}"
            peer.call(path, {"result": [YES], "lead_time": 1})
            task = peer.call(following, {"project": project})
        expect(task["id"] not in decided, "a decided task was offered again")

        word = rng.choice(WORDS)
        tab = _tab(peer, project, word)
        with timings.time("search"):
            page = peer.call(f"{listing}{tab}")
        expect(page["total"] == sum(word in each["quote"] for each in rows), "the search is wrong")
    return timings


def _assets_kb(client: Client, project: int) -> float:
    page = client.get(f"/projects/{project}/data")
    shown = Page(page.path, re.sub("(?s)<!--.*?-->", "", page.text))
    paths = {*shown.find_all(r'(?:src|href)="(/[^"?]+\.(?:js|css))[?"]'), *LATE_ASSETS}
    return round(sum(len(gzip.compress(client.get(p).text.encode(), 6)) for p in paths) / 1000, 1)


if __name__ == "__main__":
    folder, *order = json.load(sys.stdin)
    json.dump(_measure_here(Path(folder), *order), sys.stdout)
