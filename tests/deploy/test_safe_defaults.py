import socket

import pytest
from django.core.exceptions import ImproperlyConfigured

from reviewhub.environment import given_url, metrics_token
from tests.cli.test_serve import refusal
from tests.support.server import Server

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
