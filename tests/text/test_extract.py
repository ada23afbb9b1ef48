import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reviewhub.text.extract import MAX_SOURCE_BYTES, UnreadableSource, extract_text

CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text(CHARACTERS).filter(str.strip), st.sampled_from([1, 200]))
@example("é", 1)
@example("Ã©", 1)
@example("\x01\x02\x1b", 1)
@example("+/v8 x", 1)
@example('<meta charset="windows-1252"> é', 1)
def test_valid_utf8_is_never_misread(text, repeats):
    assert extract_text((text * repeats).encode()) == text * repeats


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", ["# Café\n\nUse “smart” quotes – €5.  \n", "Café\n"])
def test_common_ways_of_saving_give_the_same_text(text, encoding, line_end):
    assert extract_text(text.replace("\n", line_end).encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \n", "empty"),
        (b"%PDF-1.7\n1 0 obj", "PDF"),
        (b"PK\x03\x04\x14\x00", "DOCX"),
        (b"\x89PNG\r\n\x1a\n", "image"),
        (b"one\0two", "NUL"),
        (bytes(range(1, 256)), "binary"),
        ("Никогда не публикуйте ключи".encode("cp1251"), "unsupported encoding"),
    ],
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(UnreadableSource, match=cause):
        extract_text(data)


def test_size_limit():
    assert len(extract_text(b"a" * MAX_SOURCE_BYTES)) == MAX_SOURCE_BYTES
    with pytest.raises(UnreadableSource, match="too large"):
        extract_text(b"a" * (MAX_SOURCE_BYTES + 1))
