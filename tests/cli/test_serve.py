"""`serve` and `login-link`, as processes."""

import shutil
import signal
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from benchmarks.client import Client
from tests.support.server import Server


def refusal(result):
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    return result.stderr


def open_link(client, link, **fields):
    return client.submit(client.get(urlsplit(link.strip()).path), **fields)


def test_a_login_link_signs_in_once_while_serve_runs_and_is_journaled(server):
    with closing(Client(server.url)) as owner, closing(Client(server.url)) as returning:
        account = {"name": "Owner", "email": "owner@example.com", "password": "correct horse"}
        open_link(owner, server.first_link, **account)

        assert "other@example.com" in refusal(server.command("login-link", "other@example.com"))
        assert owner.get("/journal/").text.count("issued a one-time link") == 1

        issued = server.command("login-link", "Owner@Example.com")
        assert issued.returncode == 0
        assert issued.stdout.startswith(f"{server.url}/link/")
        open_link(returning, issued.stdout)
        assert returning.get("/journal/").text.count("issued a one-time link") == 2
        with pytest.raises(RuntimeError, match="gave 410"):
            open_link(returning, issued.stdout)


def test_a_command_before_the_first_start_says_what_to_run(tmp_path):
    unstarted = Server(tmp_path, DATABASE_URL="")
    assert "reviewhub serve" in refusal(unstarted.command("login-link"))


def test_a_port_in_use_is_refused_before_anything_is_made(tmp_path):
    unstarted = Server(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port}" in refusal(unstarted.command("serve", "--port", port))
    assert not unstarted.data.exists()


@pytest.mark.parametrize("url", ["", "http://localhost"])
def test_serving_beyond_loopback_needs_an_https_address(tmp_path, url):
    unstarted = Server(tmp_path, REVIEWHUB_URL=url)
    # The port is taken, so nothing would listen even if the refusal were missing.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = unstarted.command("serve", "--host", "0.0.0.0", "--port", taken.getsockname()[1])
    assert "https://" in refusal(result)


def test_one_embedded_server_at_a_time_however_the_last_one_ended(tmp_path):
    with Server(tmp_path, REDIS_URL="") as server:
        assert "Another `reviewhub serve`" in refusal(server.command("serve", "--port", 0))
        assert server.command("login-link").stdout.startswith(server.url)
        server.stop(kill=True)

        for stop in (signal.SIGINT, signal.SIGTERM):
            server.start()
            server.processes[0].send_signal(stop)
            assert server.processes[0].wait(60) == 0
        assert "Traceback" not in server.log


def test_the_data_folder_is_private(tmp_path):
    with Server(tmp_path, "--sample", REDIS_URL="") as server:
        paths = [server.data, *server.data.rglob("*")]
        assert server.data / "files" in paths
        assert [each for each in paths if each.exists() and each.stat().st_mode & 0o077] == []


def test_lost_keys_are_an_error_until_they_are_restored(tmp_path):
    sqlite = f"sqlite:///{tmp_path / 'outside.sqlite3'}"
    with Server(tmp_path, REDIS_URL="") as server:
        server.stop()
        if not server.environment.get("DATABASE_URL"):
            for file in server.data.glob("reviewhub.sqlite3*"):
                file.rename(tmp_path / file.name.replace("reviewhub", "outside"))
            server.environment["DATABASE_URL"] = sqlite
        keys = server.data / "keys"
        backup = keys.rename(tmp_path / "backup")

        assert "There is no signing key" in refusal(server.command("serve", "--port", 0))
        assert not keys.exists()

        # A fresh folder cannot know by itself that the database is not new.
        shutil.rmtree(server.data)
        for command in (["migrate"], ["login-link"], ["serve", "--port", 0]):
            assert "started with other keys" in refusal(server.command(*command))

        shutil.copytree(backup, keys, dirs_exist_ok=True)
        assert server.command("login-link").returncode == 0


def test_a_damaged_database_is_named(tmp_path):
    unstarted = Server(tmp_path, DATABASE_URL="")
    unstarted.data.mkdir()
    (unstarted.data / "reviewhub.sqlite3").write_text("not a database")
    assert "The database cannot be used" in refusal(unstarted.command("migrate"))
