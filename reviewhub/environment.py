"""What a process learns from its variables and its data folder, before Django starts."""

from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from reviewhub.storage.keys import KEY_FILE, KeyRing

env = environ.FileAwareEnv()
SHORTEST_TOKEN = 32


def data_folder() -> Path:
    return Path(env.str("REVIEWHUB_DATA", "") or "~/.reviewhub").expanduser().resolve()


def has_keys(data: Path) -> bool:
    return (data / "keys" / KEY_FILE).exists()


def is_home(data: Path) -> bool:
    """Whether the installation began in this folder. Another machine's was only given the keys."""
    return (data / "started").exists()


def open_keys(data: Path) -> KeyRing:
    """Makes them on first use. The marker outlives them, so lost keys are never a fresh start."""
    if not is_home(data) and not has_keys(data):
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            KeyRing.create(data / "keys")
        (data / "started").touch()
    return KeyRing.load(data / "keys")


def given_url() -> str:
    """REVIEWHUB_URL as an origin, or nothing if it is not set."""
    url: str = env.str("REVIEWHUB_URL", "").strip().rstrip("/").lower()
    if url and not _is_origin(url):
        raise ImproperlyConfigured(
            "REVIEWHUB_URL must be a scheme and a host with no path, "
            "such as https://reviewhub.example.com."
        )
    return url


def _is_origin(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_host = bool(parts.hostname) and parts.port != 0 and parts.username is None
    except ValueError:
        return False
    return is_host and url in (f"http://{parts.netloc}", f"https://{parts.netloc}")


def public_url(data: Path) -> str:
    """Without the variable, a command prints links to where `serve` last ran on this folder."""
    noted = data / "url"
    return given_url() or (noted.read_text() if noted.exists() else "http://localhost:8000")


def note_url(data: Path, url: str) -> None:
    """By a rename, since other processes read and write the same file."""
    with NamedTemporaryFile("w", prefix="url.tmp-", dir=data, delete=False) as file:
        file.write(url)
    Path(file.name).replace(data / "url")


def metrics_token() -> str:
    token: str = env.str("REVIEWHUB_METRICS_TOKEN", "").strip()
    if 0 < len(token) < SHORTEST_TOKEN:
        raise ImproperlyConfigured(
            f"REVIEWHUB_METRICS_TOKEN needs at least {SHORTEST_TOKEN} characters. "
            "Make one with: openssl rand -hex 32"
        )
    return token


def trusted_proxies() -> list[IPv4Network | IPv6Network]:
    given: str = env.str("REVIEWHUB_TRUSTED_PROXIES", "").strip() or "127.0.0.1, ::1"
    try:
        return [ip_network(each) for each in given.replace(",", " ").split()]
    except ValueError as problem:
        raise ImproperlyConfigured(
            "REVIEWHUB_TRUSTED_PROXIES lists addresses or networks, such as "
            f"10.0.0.5,10.1.0.0/24: {problem}."
        ) from None
