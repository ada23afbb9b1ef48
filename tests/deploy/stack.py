"""The services of docker/compose.yaml as native processes: its commands, on loopback addresses."""

import json
import os
import re
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.support.server import BIN, wait_for

DOCKER = Path(__file__).resolve().parents[2] / "docker"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def final_stage():
    """The last of each instruction in the stage that becomes the image."""
    text = (DOCKER / "Dockerfile").read_text().replace("\\\n", " ").rpartition("\nFROM ")[2]
    return dict(re.findall(r"^([A-Z]+) +(.*)$", text, re.MULTILINE))


def example_variables():
    return dict(re.findall(r"^(\w+)=(.*)$", (DOCKER / ".env.example").read_text(), re.MULTILINE))


def compose(variables):
    def fill(found):
        name, operator, argument = found.groups()
        assert variables.get(name) or operator == ":-", f"{name} is required"
        return variables.get(name) or argument

    text = (DOCKER / "compose.yaml").read_text()
    return yaml.safe_load(re.sub(r"\$\{(\w+)(:[-?])?([^}]*)\}", fill, text))


class Container:
    def __init__(self, command, check, environment, log, **options):
        self.check, self.environment, self.log = check, environment, log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                command, env=environment, stdout=output, stderr=output, **options
            )

    def run(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def is_healthy(self):
        return self.run(*self.check).returncode == 0

    def wait_until_healthy(self):
        def healthy():
            assert self.process.poll() is None, self.log.read_text()
            return self.is_healthy()

        wait_for(healthy, seconds=180, pause=0.5)

    def stop(self):
        # SIGINT is what PostgreSQL's image asks for: at SIGTERM it would wait for its clients.
        is_postgres = self.process.args[0] == "postgres"
        self.process.send_signal(signal.SIGINT if is_postgres else signal.SIGTERM)
        return self.process.wait(120)


class Stack(ExitStack):
    """All but Caddy. Host names, ports and volumes are all that is replaced."""

    def __init__(self, folder, url):
        super().__init__()
        self.folder = folder
        self.variables = example_variables() | {
            "REVIEWHUB_URL": url,
            "POSTGRES_PASSWORD": secrets.token_hex(32),
            "REDIS_PASSWORD": secrets.token_hex(32),
            "REVIEWHUB_METRICS_TOKEN": secrets.token_hex(32),
        }
        self.services = compose(self.variables)["services"]
        self.postgres_port, self.redis_port = free_port(), free_port()
        # Debian keeps the server's programs off the PATH.
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1:]
        self.path = os.pathsep.join(map(str, [BIN, *debian, os.environ["PATH"]]))
        if not all(shutil.which(name, path=self.path) for name in ("initdb", "redis-server")):
            pytest.skip("PostgreSQL's or Redis's programs are not installed")

    def up(self):
        self.postgres, self.redis = self._postgres(), self._redis()
        migrate = self.app("migrate")
        assert migrate.process.wait(180) == 0, migrate.log.read_text()
        self.webs, self.workers = self._replicas("web"), self._replicas("worker")
        for each in (*self.webs, *self.workers):
            each.wait_until_healthy()

    def _replicas(self, name):
        return [self.app(name) for _ in range(self.services[name]["deploy"]["replicas"])]

    def app(self, name):
        service, image = self.services[name], final_stage()
        assert service["env_file"] == ".env"
        environment = dict(each.split("=", 1) for each in shlex.split(image["ENV"]))
        environment |= self.variables | service["environment"]
        places = {
            "@postgres:5432/": f"@127.0.0.1:{self.postgres_port}/",
            "@redis:6379/": f"@127.0.0.1:{self.redis_port}/",
        }
        for mount in service["volumes"]:
            volume, target = mount.split(":")
            (self.folder / volume).mkdir(mode=0o700, exist_ok=True)
            places[f"^{target}"] = str(self.folder / volume)
        for old, new in places.items():
            environment = {key: re.sub(old, new, value) for key, value in environment.items()}
        environment |= {"REVIEWHUB_HOST": "127.0.0.1", "REVIEWHUB_PORT": str(free_port())}
        own_check = service.get("healthcheck", {}).get("test", [])[1:]
        check = own_check or json.loads(image["HEALTHCHECK"].partition("CMD")[2])
        command = service.get("command") or json.loads(image["CMD"])
        return self._start(name, command, check, environment, cwd=self.folder)

    def _postgres(self):
        service = self.services["postgres"]
        name, password = (service["environment"][f"POSTGRES_{x}"] for x in ("USER", "PASSWORD"))
        # PostgreSQL refuses root, and another user cannot enter pytest's folder.
        home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        user = "nobody" if os.geteuid() == 0 else os.geteuid()
        (home / "password").write_text(password)
        for path in (home, home / "password"):
            shutil.chown(path, user)
        environment = {"PGDATA": str(home / "data"), "PGPORT": str(self.postgres_port)}
        # This much is what the image's entry point does.
        subprocess.run(
            ["initdb", "-U", name, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N"],
            env=environment | {"PATH": self.path},
            user=user,
            cwd=home,
            check=True,
            capture_output=True,
        )
        command = [*service["command"], "--unix_socket_directories="]
        check = service["healthcheck"]["test"][1:]
        environment["PGPASSWORD"] = password
        server = self._start("postgres", command, check, environment, user=user, cwd=home)
        server.wait_until_healthy()
        assert server.run("createdb", "-h", "127.0.0.1", "-U", name, name).returncode == 0
        return server

    def _redis(self):
        service, port = self.services["redis"], str(self.redis_port)
        command = [*service["command"], "--bind", "127.0.0.1", "--port", port]
        _, program, *arguments = service["healthcheck"]["test"]
        check = [program, "-p", port, *arguments]
        server = self._start("redis", command, check, service["environment"], cwd=self.folder)
        server.wait_until_healthy()
        return server

    def _start(self, name, command, check, environment, **options):
        log = self.folder / f"{name}-{secrets.token_hex(3)}.log"
        container = Container(command, check, environment | {"PATH": self.path}, log, **options)
        self.callback(container.stop)
        return container

    def sql(self, statement):
        result = self.postgres.run("psql", "-h", "127.0.0.1", "-U", "reviewhub", "-Atc", statement)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()
