import gzip
import re
import runpy
from pathlib import Path

import pytest

from reviewhub import settings as product

pytestmark = pytest.mark.django_db


def linked(client):
    return set(re.findall(r'"(/static/[^"]+)"', client.get("/accounts/login/").text))


def test_what_a_page_links_is_compressed_and_kept_for_good(client):
    addresses = linked(client)
    assert len(addresses) >= 5
    for address in addresses:
        plain = client.get(address)
        packed = client.get(address, headers={"Accept-Encoding": "gzip"})
        assert packed["Content-Encoding"] == "gzip"
        assert gzip.decompress(packed.getvalue()) == plain.getvalue()
        assert "immutable" in packed["Cache-Control"]
        assert packed["Vary"] == "Accept-Encoding"


def test_pages_and_parts_of_files_are_not_compressed(client):
    headers = {"Accept-Encoding": "gzip"}
    page = client.get("/accounts/login/", headers=headers)
    part = client.get(min(linked(client)), headers=headers | {"Range": "bytes=0-9"})
    assert len(part.getvalue()) == 10
    assert "Content-Encoding" not in page


def test_a_changed_file_gets_a_new_address(tmp_path):
    copy, style = tmp_path / "settings.py", tmp_path / "_static" / "base.css"
    copy.write_text(Path(product.__file__).read_text())
    style.parent.mkdir()
    addresses = []
    for text in ("a {}", "b {}", "a {}"):
        style.write_text(text)
        addresses.append(runpy.run_path(str(copy))["STATIC_URL"])
    assert addresses[0] == addresses[2] != addresses[1]
