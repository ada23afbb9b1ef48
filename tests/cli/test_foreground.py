import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewhub.cli.foreground import Foreground


@pytest.fixture
def busy():
    """A server in the middle of a request, and the event that lets it answer."""
    begun, answer = threading.Event(), threading.Event()

    def application(environ, start):
        begun.set()
        answer.wait()
        raise RuntimeError("A request that fails has ended too.")

    pages = Foreground(application)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(pages, {"REQUEST_METHOD": "POST"}, None)
        begun.wait()
        yield pages, answer
        answer.set()


def test_a_write_waits_for_the_page_being_answered(busy):
    pages, answer = busy
    write = threading.Thread(target=pages.give_way, args=[600], daemon=True)
    write.start()
    write.join(0.05)
    assert write.is_alive()
    answer.set()
    write.join(30)
    assert not write.is_alive()


def test_a_request_that_never_ends_does_not_stop_the_writes(busy):
    pages, _ = busy
    write = threading.Thread(target=pages.give_way, daemon=True)
    write.start()
    write.join(30)
    assert not write.is_alive()
