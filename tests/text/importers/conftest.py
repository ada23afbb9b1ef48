import json

import pytest

from reviewhub.text.importers.read import read_file


@pytest.fixture
def read(tmp_path):
    """Reads bytes, text or JSON data as a file, with its rows in a list."""

    def read(content, name="claims.csv", **options):
        if isinstance(content, dict | list):
            content = json.dumps(content, indent=1)
        path = tmp_path / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        reading = read_file(path, name, **options)
        reading.rows = list(reading.rows)
        return reading

    return read
