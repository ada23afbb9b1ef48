import tracemalloc

import pytest

from reviewhub.text.importers.read import Row, UnreadableImport, read_file


@pytest.mark.parametrize("name", ["AGENTS.md", "rules.txt"])
@pytest.mark.parametrize(
    "opening",
    ["# Claim", "[a link](b)", "| claim | kind |\n|---|---|", "```\nclaim,kind\n```", "claim"],
)
def test_a_rule_file_is_not_taken_for_a_table(read, name, opening):
    text = f"Intro.\n\n{opening}\n\n# Git\n\n- Never push, ever.\n"
    reading = read(text, name)
    claim, quote = "Git: Never push, ever.", "Never push, ever."
    assert reading.is_rule_file
    assert reading.rows[-1] == Row(text.count("\n"), claim, "project_rule", quote)


@pytest.mark.parametrize(
    ("name", "form", "at_least"),
    [
        ("letta-customer-service.af", "letta", 8),
        ("check-covid-240.jsonl", "jsonl", 240),
        ("agentsmd-agents-md.txt", "markdown", 10),
        ("graphiti-claude-md.r1.txt", "markdown", 30),
        ("graphiti-claude-md.r2.txt", "markdown", 30),
    ],
)
def test_real_samples(shared, name, form, at_least):
    reading = read_file(shared / "samples" / name, name)
    assert reading.format == form
    assert [type(row) for row in reading.rows] == [Row] * reading.total
    assert reading.total >= at_least


def test_size_and_row_limits_come_before_any_row(tmp_path):
    path = tmp_path / "claims.csv"
    path.write_text("claim\n" + "a\n" * 200_001)
    with pytest.raises(UnreadableImport, match="more than 200,000 rows"):
        read_file(path, path.name)
    with path.open("wb") as stream:
        stream.truncate(100_000_001)
    with pytest.raises(UnreadableImport, match="the limit is 100 MB"):
        read_file(path, path.name)


@pytest.mark.parametrize("frame", ["[%s]", '{"claim": "a"}\n%s'])
@pytest.mark.parametrize("depth", [64, 100_000])
def test_deep_nesting_is_refused(read, frame, depth):
    with pytest.raises(UnreadableImport, match="nested more than 64"):
        read(frame % f'{{"claim": "a", "more": {"[" * depth}{"]" * depth}}}')


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [("claim\n", "%s\n", ""), ("", '{"claim":"%s"}\n', ""), ("[", '{"claim":"%s"},', "{}]")],
)
def test_memory_does_not_grow_with_the_file(tmp_path, start, row, end):
    def peak(count):
        path = tmp_path / "upload"
        path.write_text(start + row % ("a" * 3000) * count + end)
        tracemalloc.start()
        try:
            assert sum(isinstance(row, Row) for row in read_file(path, "").rows) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(800) + 1_000_000 > peak(4000)
