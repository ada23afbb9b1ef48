"""The product's settings, in a scratch data folder and with no route to a real provider."""

import atexit
import os
import shutil
import tempfile
from datetime import timedelta

_data = tempfile.mkdtemp(prefix="reviewhub-tests-")
atexit.register(shutil.rmtree, _data, ignore_errors=True)
os.environ["REVIEWHUB_DATA"] = _data
os.environ["REVIEWHUB_REDIS_PREFIX"] = f"reviewhub-tests-{os.getpid()}:"
_outside = ("ANTHROPIC_", "AWS_", "REVIEWHUB_URL", "REVIEWHUB_FILES", "REVIEWHUB_S3_")
_outside += ("REVIEWHUB_OIDC", "REVIEWHUB_PASSWORDS", "REVIEWHUB_REMOVAL_LOG")
for _name in [name for name in os.environ if name.startswith(_outside)]:
    del os.environ[_name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

from reviewhub.settings import *  # noqa: E402, F403
from reviewhub.settings import DATA_DIR, DATABASES, INSTALLED_APPS  # noqa: E402

_on_sqlite = DATABASES["default"]["ENGINE"].endswith("sqlite3")
# A file, not memory, so that threads and other processes share the database as they do in use.
_name = str(DATA_DIR / "test.sqlite3") if _on_sqlite else f"reviewhub_test_{os.getpid()}"
DATABASES["default"]["TEST"] = {"NAME": _name}

# The SDK refuses an empty URL; the `provider` fixture sets a loopback one.
ANTHROPIC_URL = ""
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# So that a test can turn single sign-on on.
INSTALLED_APPS = [*INSTALLED_APPS, "allauth.socialaccount"]
QUIET_PERIOD = timedelta(seconds=0)
# A busy machine can make Redis miss its short timeout, which would restart an exact count.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
