import re
import socket
import subprocess
from contextlib import ExitStack

import httpx2
import pytest
from django.core.exceptions import ImproperlyConfigured

from reviewhub.environment import given_url, metrics_token, trusted_proxies
from tests.cli.test_serve import refusal
from tests.deploy.stack import free_port
from tests.support.server import Server, wait_for

URL = "https://reviewhub.example.com"


def test_djangos_deployment_checks_pass(tmp_path):
    check = ["check", "--deploy", "--fail-level", "DEBUG", "--settings", "reviewhub.settings"]
    result = Server(tmp_path, REVIEWHUB_URL=URL).command(*check, program="django-admin")
    assert result.stdout == "System check identified no issues (1 silenced).\n", result.stderr
    assert result.returncode == 0


def test_serving_beyond_loopback_makes_no_keys_in_passing(tmp_path):
    (tmp_path / "url").write_text(f"{URL}\n")
    unstarted = Server(tmp_path, REVIEWHUB_URL_FILE=str(tmp_path / "url"))
    # The port is taken, so nothing would listen even if the refusal were missing.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = unstarted.command("serve", "--host", "0.0.0.0", "--port", taken.getsockname()[1])
    assert "needs the installation's keys" in refusal(result)
    assert not unstarted.data.exists()


@pytest.mark.parametrize(
    "url", ["example.com", "https://", f"{URL}/hub", f"{URL}:port", "https://me@example.com"]
)
def test_the_public_url_is_an_origin(monkeypatch, url):
    monkeypatch.setenv("REVIEWHUB_URL", url)
    with pytest.raises(ImproperlyConfigured, match="no path"):
        given_url()


def test_the_public_url_is_written_as_a_browser_sends_it(monkeypatch):
    monkeypatch.setenv("REVIEWHUB_URL", "https://ReviewHub.example.com/")
    assert given_url() == URL


def test_a_short_metrics_token_is_refused(monkeypatch):
    monkeypatch.setenv("REVIEWHUB_METRICS_TOKEN", "secret")
    with pytest.raises(ImproperlyConfigured, match="at least 32"):
        metrics_token()


@pytest.mark.parametrize(("proxies", "believed"), [("", True), ("192.0.2.0/24, ::1", False)])
def test_only_a_proxy_may_name_the_client(tmp_path, proxies, believed):
    variables = {"REVIEWHUB_URL": URL, "REVIEWHUB_TRUSTED_PROXIES": proxies}
    server, port = Server(tmp_path, DATABASE_URL="", REDIS_URL="", **variables), free_port()
    command = [server.programs / "reviewhub", "serve", "--port", str(port)]
    with ExitStack() as stack:
        log = stack.enter_context((tmp_path / "log").open("wb"))
        process = stack.enter_context(subprocess.Popen(command, env=server.environment, stderr=log))
        stack.callback(process.terminate)
        wait_for(lambda: "is at" in server.log or process.poll() is not None)
        client = stack.enter_context(httpx2.Client(trust_env=False, timeout=120))
        address = f"http://127.0.0.1:{port}/accounts/login/"
        cookie = re.search(r"reviewhub_csrf=(\w+)", client.get(address).headers["set-cookie"])

        def limited(number, forwarded_for):
            form = {"login": f"{number}@example.com", "password": "wrong"}
            headers = {"cookie": cookie[0], "x-csrftoken": cookie[1], "origin": URL}
            headers["x-forwarded-for"] = forwarded_for
            return "Too many failed" in client.post(address, data=form, headers=headers).text

        # Only the last address is the proxy's word.
        tries = [limited(number, f"203.0.113.{number}, 198.51.100.1") for number in range(11)]
        assert tries == [False] * 10 + [True]
        assert limited(11, "198.51.100.2") is not believed


@pytest.mark.parametrize("proxies", ["*", "caddy", "10.0.0.5/8"])
def test_a_proxy_is_an_address_or_a_network(monkeypatch, proxies):
    monkeypatch.setenv("REVIEWHUB_TRUSTED_PROXIES", proxies)
    with pytest.raises(ImproperlyConfigured, match="addresses or networks"):
        trusted_proxies()
