from urllib.parse import urlsplit

import httpx2
import pytest
from django.test import Client
from oidc_provider_mock import run_server_in_thread


class Provider:
    """An OpenID Connect provider on loopback."""

    def __init__(self, url):
        self.url = url
        self.http = httpx2.Client(trust_env=False)

    def knows(self, subject, email, verified=True):
        claims = {"email": email, "email_verified": verified, "name": subject.title()}
        self.http.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()
        return subject

    def answer(self, leaving, subject):
        """Signs in at the provider. Returns the address that it sends the browser back to."""
        back = self.http.post(leaving["Refresh"].partition("url=")[2], data={"sub": subject})
        return "{0.path}?{0.query}".format(urlsplit(back.headers["location"]))

    def through(self, client, path, subject, **form):
        return client.get(self.answer(client.post(path, form), subject), follow=True)


@pytest.fixture
def sso(settings, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with run_server_in_thread(require_nonce=True) as server:
        provider = Provider(f"http://localhost:{server.server_port}")
        settings.OIDC_ISSUER, settings.OIDC_NAME = provider.url, "Example ID"
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "reviewhub", "client secret"
        with provider.http:
            yield provider


@pytest.fixture
def guest():
    return Client(headers={"host": "localhost"})
