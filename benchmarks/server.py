"""A real `reviewhub serve`, with its own data, and with PostgreSQL its own database and workers."""

import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self, TypeVar

import psycopg

BIN = Path(sys.executable).parent
Result = TypeVar("Result")


def wait_for(
    condition: Callable[[], Result | None], seconds: float = 60, pause: float = 0.05
) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {condition}"
        time.sleep(pause)
    return result


@contextmanager
def scratch_database(url: str) -> Iterator[str]:
    name = f"reviewhub_scratch_{secrets.token_hex(6)}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{url.rpartition('/')[0]}/{name}"
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Server(ExitStack):
    def __init__(
        self, folder: Path, *arguments: str, programs: Path = BIN, **environment: str
    ) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data = folder, folder / "data"
        self.arguments, self.programs = arguments, programs
        self.environment = {
            **{k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"},
            "REVIEWHUB_DATA": str(self.data),
            "REVIEWHUB_REDIS_PREFIX": f"reviewhub-tests-{secrets.token_hex(6)}:",
            "REVIEWHUB_ANTHROPIC_URL": "",
            **environment,
        }
        self.processes: list[subprocess.Popen[bytes]] = []
        self.url = ""
        self.spawned_at = 0.0

    def __enter__(self) -> Self:
        try:
            if url := self.environment.get("DATABASE_URL"):
                self.environment["DATABASE_URL"] = self.enter_context(scratch_database(url))
            self.callback(self.stop)
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def _spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("ab") as log:
            command = [str(self.programs / program), *arguments]
            process = subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def start(self) -> None:
        """A restart keeps the data and the port."""
        seen = len(self.log) if (self.folder / "log").exists() else 0
        port = self.url.rpartition(":")[2] or "0"
        self.spawned_at = time.perf_counter()
        web = self._spawn("reviewhub", "serve", "--port", port, *self.arguments)

        def announced() -> re.Match[str] | None:
            assert web.poll() is None, self.log
            return re.search(r"is at (http://\S+),", self.log[seen:])

        self.url = wait_for(announced, pause=0.01)[1]
        if self.environment.get("REDIS_URL"):
            self._spawn("reviewhub", "worker")

    @property
    def first_link(self) -> str:
        return wait_for(lambda: re.search(r"http://\S+/link/\S+", self.log))[0]

    def stop(self, kill: bool = False) -> list[int]:
        """Returns the exit codes, the web process's first."""
        processes, self.processes = self.processes, []
        for process in processes:
            process.kill() if kill else process.terminate()
        return [process.wait(60) for process in processes]

    def command(
        self, *arguments: object, program: str = "reviewhub"
    ) -> subprocess.CompletedProcess[str]:
        command = [str(self.programs / program), *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, text=True
        )
