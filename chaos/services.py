"""A PostgreSQL and a Redis that belong to the run, so that it may crash them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click
import psycopg
import redis

from benchmarks.server import wait_for

START_SECONDS = 180


def reserve_port(stack: ExitStack) -> int:
    """Bound but not listening: a server can share it, and nothing else takes it during a crash."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return int(holder.getsockname()[1])


def _program(name: str) -> str:
    # Debian keeps PostgreSQL's server programs off the PATH.
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if found := shutil.which(name, path=os.pathsep.join([*debian, *os.get_exec_path()])):
        return found
    raise click.ClickException(f"{name} is not installed. `--mode embedded` runs without it.")


class Service:
    """Runs until the stack closes."""

    crash_signal: signal.Signals

    def __init__(self, stack: ExitStack, log: Path, command: list[str], **options: Any) -> None:
        self._command, self._options = command, options
        self._log = stack.enter_context(log.open("ab"))
        self._spawn()
        stack.callback(self._crash)
        wait_for(self._is_up, START_SECONDS)

    def restart(self) -> None:
        self._crash()
        self._spawn()
        wait_for(self._is_up, START_SECONDS)

    def answers(self) -> bool:
        raise NotImplementedError

    def _is_up(self) -> bool:
        if self._process.poll() is not None:
            log = Path(self._log.name).read_text()[-2000:]
            raise click.ClickException(f"{self._command[0]} did not start:\n{log}")
        return self.answers()

    def _spawn(self) -> None:
        self._process = subprocess.Popen(
            self._command, stdout=self._log, stderr=self._log, **self._options
        )

    def _crash(self) -> None:
        self._process.send_signal(self.crash_signal)
        self._process.wait()


class Postgres(Service):
    # Immediate shutdown: no checkpoint, so the next start recovers from the log.
    crash_signal = signal.SIGQUIT

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        port = reserve_port(stack)
        self.url = f"postgres://chaos@127.0.0.1:{port}/postgres"
        data = stack.enter_context(tempfile.TemporaryDirectory(prefix="reviewhub-chaos-pg-"))
        options: dict[str, Any] = {"cwd": data}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options["user"] = "nobody"
            shutil.chown(data, "nobody")
        create = ["-D", data, "-U", "chaos", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run(
            [_program("initdb"), *create], check=True, stdout=subprocess.DEVNULL, **options
        )
        # The machine stays up, so whatever was written survives without fsync.
        serve = ["-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F", "-N", "300"]
        super().__init__(stack, folder / "postgres.out", [_program("postgres"), *serve], **options)

    def answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


class Redis(Service):
    crash_signal = signal.SIGKILL

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        port = reserve_port(stack)
        self.url = f"redis://127.0.0.1:{port}/0"
        command = [_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
        super().__init__(stack, folder / "redis.out", [*command, "--save", ""], cwd=folder)

    def answers(self) -> bool:
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False

    def flush(self) -> None:
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def contents(self) -> bytes:
        with redis.Redis.from_url(self.url) as client:
            client.config_set("rdbcompression", "no")
            dumps: list[Any] = [key + (client.dump(key) or b"") for key in client.scan_iter()]
        return b"\n".join(dumps)
