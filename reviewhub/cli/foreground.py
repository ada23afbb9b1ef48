"""Inside `serve`, pages and the worker share one interpreter. Pages go first."""

import threading
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

# Time enough for a browser to follow a redirect.
LULL_SECONDS = 0.008
# A busy server may have no lull.
LONGEST_WAIT_SECONDS = 0.06


class Foreground:
    """Wraps the web application, to know when it is busy."""

    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._changed = threading.Condition()
        self._answering = 0
        self._quiet_from = 0.0

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        with self._changed:
            self._answering += 1
        try:
            return self._application(environ, start)
        finally:
            with self._changed:
                self._answering -= 1
                if environ["REQUEST_METHOD"] == "POST":
                    self._quiet_from = time.monotonic() + LULL_SECONDS
                self._changed.notify_all()

    def give_way(self, longest: float = LONGEST_WAIT_SECONDS) -> None:
        """Returns once no request is being answered, nor is the one after a form expected."""
        deadline = time.monotonic() + longest
        with self._changed:
            while True:
                until = deadline if self._answering else min(self._quiet_from, deadline)
                if (left := until - time.monotonic()) <= 0:
                    return
                self._changed.wait(left)
