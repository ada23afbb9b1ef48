import json
import logging
import subprocess
import sys

import pytest

from reviewhub import logs

# Joined, so that it is in no line of code that a traceback shows.
MARKER = "".join(["Zq7", "marker"])


@pytest.fixture(params=[True, False], ids=["json", "text"])
def written(request, caplog):
    def read():
        formatter = logs.SafeFormatter(as_json=request.param)
        text = "\n".join(map(formatter.format, caplog.records))
        caplog.clear()
        return text

    return read


def test_a_library_keeps_its_words_and_numbers_but_no_value(written):
    library = logging.getLogger("library")
    library.error("Gave up on %s after %d tries", MARKER, 3)
    library.error("Task %(name)r failed", {"name": MARKER})
    library.error(f"Cannot read {MARKER}")
    library.error(f"Cannot read {MARKER}: %s", "why")
    library.error("Extra", extra={"fields": {"text": MARKER}})
    library.error(ValueError(MARKER))
    text = written()
    assert MARKER not in text
    assert "after 3 tries" in text
    assert "ValueError" in text


def test_an_exception_shows_its_kind_and_frames_but_not_its_message(written, tmp_path):
    try:
        try:
            (tmp_path / MARKER).read_text()
        except OSError as cause:
            raise KeyError(MARKER) from cause
    except KeyError as error:
        error.add_note(MARKER)
        logging.getLogger("reviewhub.test").exception("Failed: %s", error)
    text = written()
    assert MARKER not in text
    for part in (
        "Traceback",
        "test_logs.py",
        "FileNotFoundError (No such file",
        "Failed: KeyError",
    ):
        assert part in text


def test_a_line_that_cannot_be_formatted_does_not_print_its_values():
    script = (
        "import logging, sys; from reviewhub import logs; logs.log_what_python_would_print(); "
        "logging.error('%d', sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", script, MARKER], capture_output=True, text=True)
    assert (done.returncode, MARKER in done.stderr) == (0, False)


def test_ids_last_as_long_as_their_work():
    record = logging.makeLogRecord({"name": "reviewhub.test", "msg": "Done"})
    formatter = logs.SafeFormatter(as_json=True)
    with logs.about(request_id="r1"), logs.about(operation_id="o1"):
        inside = json.loads(formatter.format(record))
    assert (inside["request_id"], inside["operation_id"]) == ("r1", "o1")
    assert "request_id" not in formatter.format(record)


def test_what_python_itself_would_print_is_logged_without_its_message():
    program = """
import logging, sys, threading, warnings
from reviewhub import logs
logging.basicConfig()
logging.root.handlers[0].setFormatter(logs.SafeFormatter(as_json=True))
logs.log_what_python_would_print()
warnings.warn(sys.argv[1])
thread = threading.Thread(target=float, args=[sys.argv[1]])
thread.start()
thread.join()
raise KeyError(sys.argv[1])
"""
    result = subprocess.run([sys.executable, "-c", program, MARKER], capture_output=True, text=True)
    warning, in_thread, in_main = map(json.loads, result.stderr.splitlines())
    assert MARKER not in result.stderr
    assert (result.returncode, warning["logger"]) == (1, "py.warnings")
    assert in_thread["exception"].endswith("ValueError")
    assert in_main["exception"].endswith("KeyError")
