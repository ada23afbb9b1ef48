"""One settings file, varied by the environment. docs/operations.md lists the variables."""

import json
from datetime import timedelta
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from reviewhub.environment import (
    data_folder,
    env,
    metrics_token,
    open_keys,
    public_url,
    trusted_proxies,
)

PACKAGE = Path(__file__).resolve().parent


def _assets(name: str) -> Path:
    """A wheel carries these folders inside the package; a checkout has them beside it."""
    packaged = PACKAGE / f"_{name}"
    return packaged if packaged.is_dir() else PACKAGE.parent / name


DATA_DIR = data_folder()
KEYS_DIR = DATA_DIR / "keys"
# `doctor` reports missing keys itself, and `restore` brings them. Django refuses an empty secret.
_keyless = env.bool("REVIEWHUB_DIAGNOSING", False) or env.bool("REVIEWHUB_RESTORING", False)
RESTORE_MARKER = DATA_DIR / "restoring"
if RESTORE_MARKER.exists() and not _keyless:
    raise ImproperlyConfigured(f"A restore into {DATA_DIR} has not finished. Run it again.")
SECRET_KEY = "" if _keyless else open_keys(DATA_DIR).secret("django").hex()
METRICS_TOKEN = metrics_token()

FILES = env.str("REVIEWHUB_FILES", "")  # empty: in the data folder
REMOVAL_LOG = env.str("REVIEWHUB_REMOVAL_LOG", "")  # empty: in the bucket or data folder
for _name, _place in (("REVIEWHUB_FILES", FILES), ("REVIEWHUB_REMOVAL_LOG", REMOVAL_LOG)):
    if _place and not (_place.startswith("s3://") or Path(_place).is_absolute()):
        raise ImproperlyConfigured(f"{_name} must be an absolute path or s3://bucket/folder.")
S3 = {
    name: env.str(f"REVIEWHUB_S3_{name.upper()}", "")
    for name in ("endpoint", "region", "key_id", "secret")
}

PUBLIC_URL = public_url(DATA_DIR)
_public = urlsplit(PUBLIC_URL)
_https = _public.scheme == "https"
ALLOWED_HOSTS = [_public.hostname, "localhost", "127.0.0.1"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
CSRF_COOKIE_HTTPONLY = True
# Serving over HTTPS means a proxy in front, which alone knows the client's address.
BEHIND_PROXY = _https
TRUSTED_PROXIES = trusted_proxies()
SECURE_HSTS_SECONDS = 31_536_000 if _https else 0
SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = _https
# W021 asks for the HSTS preload flag, which commits a whole domain for years: its owner's choice.
SILENCED_SYSTEM_CHECKS = ["security.W021"]
# Cookies ignore ports, so other programs on localhost would overwrite Django's default names.
SESSION_COOKIE_NAME = "reviewhub_session"
CSRF_COOKIE_NAME = "reviewhub_csrf"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],  # allauth draws the TOTP code as a data URL
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

if env.str("DATABASE_URL", ""):
    _database = env.db_url("DATABASE_URL")
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "reviewhub.sqlite3"}
if _database["ENGINE"].endswith("sqlite3"):
    _database["ENGINE"] = "reviewhub.sqlite3"
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        # An erasure rewrites the whole file under the write lock, and writers must outwait it.
        "timeout": 900,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
else:
    # A process that stalls inside a transaction would keep its locks, the journal's among them.
    _stall = f"-c idle_in_transaction_session_timeout={env.int('REVIEWHUB_STALL_SECONDS', 30)}s"
    _options = _database.setdefault("OPTIONS", {})
    # Compiling a query, or starting workers for it, takes far longer than any of ours runs.
    _planner = "-c jit=off -c max_parallel_workers_per_gather=0"
    # At the default, meant for spinning disks, a lookup of 200 rows scans whole tables.
    _planner += " -c random_page_cost=1.1"
    _options["options"] = f"{_stall} {_planner} {_options.get('options', '')}".strip()
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "reviewhub",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "django_htmx",
]
MIDDLEWARE = [
    "reviewhub.web.probes.ProbeMiddleware",
    "reviewhub.web.request_log.RequestLogMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "reviewhub.web.static.StaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "reviewhub.api.middleware.ApiMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "reviewhub.web.middleware.RefusalMiddleware",
]
ROOT_URLCONF = "reviewhub.web.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "reviewhub.web.navigation.navigation",
            ],
            "builtins": ["reviewhub.web.tags"],
        },
    }
]
FORM_RENDERER = "reviewhub.web.forms.Renderer"
STATICFILES_DIRS = [_assets("static")]
# Any change to a file gives all of them a new address, so a browser may keep them for good.
_static = [path.read_bytes() for path in sorted(_assets("static").rglob("*")) if path.is_file()]
_static += [version(name).encode() for name in ("django-allauth", "django-htmx")]
STATIC_URL = f"/static/{sha256(b''.join(_static)).hexdigest()[:12]}/"
WHITENOISE_IMMUTABLE_FILE_TEST = f"^{STATIC_URL}"
WHITENOISE_USE_FINDERS = True  # no collectstatic step
USE_I18N = False
TIME_ZONE = "UTC"
# A pasted source arrives as a form field, and a batch has a few fields per proposal.
MAX_REQUEST_BYTES = 110_000_000
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5_000
API_MAX_BODY_BYTES = 1_000_000
API_MAX_SOURCE_BODY_BYTES = 35_000_000  # the largest source, in base64
API_REQUESTS_PER_MINUTE = env.int("REVIEWHUB_API_REQUESTS_PER_MINUTE", 600)

AUTH_USER_MODEL = "reviewhub.Person"
AUTHENTICATION_BACKENDS = ["reviewhub.web.sessions.AuthenticationBackend"]
SESSION_ENGINE = "reviewhub.web.sessions"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_ADAPTER = "reviewhub.web.accounts.AccountAdapter"
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_REAUTHENTICATION_REQUIRED = True
OIDC_ISSUER = env.str("REVIEWHUB_OIDC_ISSUER", "")
OIDC_CLIENT_ID = env.str("REVIEWHUB_OIDC_CLIENT_ID") if OIDC_ISSUER else ""
OIDC_CLIENT_SECRET = env.str("REVIEWHUB_OIDC_CLIENT_SECRET") if OIDC_ISSUER else ""
OIDC_NAME = env.str("REVIEWHUB_OIDC_NAME", "single sign-on")
PASSWORDS = env.bool("REVIEWHUB_PASSWORDS", True)
if OIDC_ISSUER:
    # Only here, so that other installations load neither its tables nor its HTTP libraries.
    INSTALLED_APPS.append("allauth.socialaccount")
    _issuer = urlsplit(OIDC_ISSUER)
    if _issuer.scheme != "https" and _issuer.hostname not in ("localhost", "127.0.0.1"):
        raise ImproperlyConfigured("REVIEWHUB_OIDC_ISSUER must be an https:// address.")
elif not PASSWORDS:
    raise ImproperlyConfigured("Without passwords nobody could sign in. Set REVIEWHUB_OIDC_ISSUER.")
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_WEBAUTHN_USER_VERIFICATION = "required"
MFA_TOTP_ISSUER = "ReviewHub"

REDIS_URL = env.str("REDIS_URL", "")
_redis_prefix = env.str("REVIEWHUB_REDIS_PREFIX", "reviewhub:")
# The cache holds only the counts of rate limits, and reviewers' turns.
CACHES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "reviewhub.cache.SharedCache",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": f"{_redis_prefix}limits",
        "OPTIONS": {"serializer": json, "socket_timeout": 0.25, "socket_connect_timeout": 0.25},
    }
    if REDIS_URL
    else {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        # At the default 300, new entries would push out the counts of failed sign-ins.
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {
        "global_keyprefix": _redis_prefix,
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 10,
    }
    if REDIS_URL
    else {"polling_interval": 0.02}
)
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # the sweep queues what the broker missed
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"

ANTHROPIC_URL = env.str("REVIEWHUB_ANTHROPIC_URL", "https://api.anthropic.com")
ANTHROPIC_PROXY = env.str("REVIEWHUB_ANTHROPIC_PROXY", "")
# Requests a minute for each Anthropic account, shared by all processes.
PROVIDER_READS_PER_MINUTE = env.int("REVIEWHUB_PROVIDER_READS_PER_MINUTE", 1_200)
PROVIDER_WRITES_PER_MINUTE = env.int("REVIEWHUB_PROVIDER_WRITES_PER_MINUTE", 300)
if min(PROVIDER_READS_PER_MINUTE, PROVIDER_WRITES_PER_MINUTE) < 10:
    raise ImproperlyConfigured("The provider's reads and writes a minute must each be at least 10.")
LOCAL_PROVIDER_URL = env.str("REVIEWHUB_LOCAL_URL", "")
STORE_CAPACITY = env.int("REVIEWHUB_STORE_CAPACITY", 2_000)
LEASE = timedelta(seconds=env.float("REVIEWHUB_LEASE_SECONDS", 20))
QUIET_PERIOD = timedelta(seconds=env.float("REVIEWHUB_QUIET_SECONDS", 15))
FIRST_BACKOFF = timedelta(seconds=1)
DRIFT_CHECK_EVERY = timedelta(minutes=env.float("REVIEWHUB_DRIFT_MINUTES", 60))
CHECKPOINT_EVERY = timedelta(minutes=env.float("REVIEWHUB_CHECKPOINT_MINUTES", 60))
AUDIT_EVERY = timedelta(hours=env.float("REVIEWHUB_AUDIT_HOURS", 24))

MAIL_ENABLED = bool(env.str("EMAIL_URL", ""))
globals().update(env.email_url("EMAIL_URL") if MAIL_ENABLED else {})
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("REVIEWHUB_MAIL_FROM", f"reviewhub@{_public.hostname}")
MFA_ADAPTER = "reviewhub.web.passkeys.MfaAdapter"
TURN_DEADLINE = timedelta(minutes=15)

_log_format = env.str("REVIEWHUB_LOG_FORMAT", "") or ("json" if _https else "text")
_log_level = env.str("REVIEWHUB_LOG_LEVEL", "").upper() or ("INFO" if _https else "WARNING")
if _log_format not in ("json", "text") or _log_level not in ("INFO", "WARNING", "ERROR"):
    raise ImproperlyConfigured(
        "REVIEWHUB_LOG_FORMAT is json or text, and REVIEWHUB_LOG_LEVEL is info, warning or error."
    )
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "safe": {"()": "reviewhub.logs.SafeFormatter", "as_json": _log_format == "json"}
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "safe"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "reviewhub": {"level": _log_level},
        "anthropic": {"level": "WARNING"},  # lower levels record request bodies
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
