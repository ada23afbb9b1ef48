import csv
import io
from dataclasses import astuple
from datetime import UTC, date, datetime
from zipfile import ZipFile

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewhub.text.importers.bad_rows import BAD_ROWS_HEADER, bad_row_line
from reviewhub.text.importers.read import BadRow, Row, UnreadableImport

CLEAN = 'claim,kind,validFrom\n"Café, then\ntea",project_rule,2026-04-25\nShip it,,\n'
APRIL_25 = datetime(2026, 4, 25, tzinfo=UTC)


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("name", ["claims.csv", "claims.txt", "upload"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        'sep=;\nclaim;kind;validFrom\n"Café, then\ntea";Project rule;25.04.2026\nShip it;;',
        'Claims\n\n\t CLAIM \tKind\tValid From\n\t"Café, then\ntea"\tRULE\t4/25/26\n\t\n\tShip it',
        'valid_from, claim, kind\n"Apr 25, 2026", "Café, then\ntea", project-rule\n, Ship it,\n',
        CLEAN + "claim,kind,validFrom\n",
    ],
)
def test_files_as_people_save_them_give_the_same_rows(read, content, name):
    assert [astuple(row)[1:] for row in read(content, name).rows] == [
        ("Café, then\ntea", "project_rule", "", "", APRIL_25),
        ("Ship it", "fact", "", "", None),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("shift", range(3))
def test_the_encoding_is_found_wherever_the_first_accent_is(read, encoding, shift):
    claims = ["a" * shift + "b", *["plain " * 99 + "text"] * 120, *["€" * 999] * 70]
    assert [r.claim for r in read("\n".join(["claim", *claims]).encode(encoding)).rows] == claims


def test_a_title_or_code_fence_is_neither_header_nor_claim(read):
    assert read("```\nClaims\nclaim,notes\nMemory,a\n```\n").rows == [Row(4, "Memory", "fact")]


def test_one_column_keeps_its_commas(read):
    assert read('claim\nTea, not coffee; always\n"Tea" is a drink\n').rows == [
        Row(2, "Tea, not coffee; always", "fact"),
        Row(3, '"Tea" is a drink', "fact"),
    ]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("a\0b,,", "The claim contains a NUL character."),
        ("a,,b\0", "The quote contains a NUL character."),
        (" ,fact,", "The claim is blank."),
        ("a" * 200_000, "The claim has 200,000 characters; the limit is 4,000."),
        ("a,," + "b" * 16_001, "The quote has 16,001 characters; the limit is 16,000."),
        ("a,opinion", "The kind “opinion” is not one of fact, preference, project_rule."),
        ("a,fact,b,c", "The row has more cells than the header."),
        ('"a" b,fact', "A double quote is out of place."),
    ],
    ids=range(8),
)
def test_a_bad_row_spoils_only_itself_and_stays_bad_until_fixed(read, line, problem):
    first, bad, last = read(f'claim,kind,quote\n"two\nlines"\n{line}\nlast\n').rows
    assert (first.line, bad.line, last) == (2, 4, Row(5, "last", "fact"))
    assert bad.problem.startswith(problem)
    (again,) = read(BAD_ROWS_HEADER + bad_row_line(bad)).rows
    assert isinstance(again, BadRow)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("claim\n", "holds no claims"),
        ("text,kind\na,fact\n", "named “claim”"),
        ("claim,Claim\na,b\n", "two claim columns"),
        ('claim,kind\n"a,fact\nb,fact\n', "opens on line 2 is not closed"),
        ("claim,user_id\na,u1\nb,u2\n", "2 people: “u1”, “u2”"),
        (b"PK\x03\x04 broken", "damaged"),
        (b"\xd0\xcf\x11\xe0", "Save it as plain XLSX"),
        (bytes(range(256)), "binary"),
    ],
)
def test_a_whole_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(UnreadableImport, match=cause):
        read(content)


def test_a_workbook_keeps_its_row_numbers_dates_and_numbers(read):
    rows = [[], [None, "Claims"], [None, "Claim", "Valid from", "Source"]]
    rows += [[None, 1, date(2026, 4, 25), 2.5], [], [None, "b", 46137], [None, "#REF!"]]
    reading = read(workbook([], [["Read me"]], rows), "misnamed.csv")
    assert reading.format == "xlsx"
    assert reading.rows == [
        Row(4, "1", "fact", "", "2.5", APRIL_25),
        Row(6, "b", "fact", valid_from=APRIL_25),
        BadRow(7, "The claim is the error #REF!. Enter its text.", {}),
    ]
    assert "Only the sheet “Sheet2” is read" in reading.notes[0]


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "claim", "stray"
    book.save(saved)
    with pytest.raises(UnreadableImport, match="spans 1,048,576 rows and 16,384 columns"):
        read(saved.getvalue())


def test_one_long_string_in_many_cells_counts_each_time(read):
    saved = io.BytesIO()
    with ZipFile(saved, "w") as book:
        book.writestr("xl/workbook.xml", "")
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 32_000}</t></si></sst>")
        book.writestr("xl/worksheets/sheet1.xml", '<c t="s"><v>0</v></c>' * 13_000)
    with pytest.raises(UnreadableImport, match="unpacks to more than 400 MB"):
        read(saved.getvalue())


@settings(derandomize=True, deadline=None, suppress_health_check=[*HealthCheck])
@given(st.text("'\"=+-@,;\n\t 1/aé", min_size=1).map(str.strip).filter(bool))
def test_bad_rows_hold_no_formula_and_come_back_unchanged(read, text):
    written = BAD_ROWS_HEADER + bad_row_line(BadRow(7, text, {"claim": text, "quote": text}))
    cells = [cell for row in csv.reader(io.StringIO(written)) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert read(written).rows == [Row(2, text, "fact", text)]


def test_an_ordinary_file_keeps_its_apostrophes(read):
    assert read("claim\n'-v' is verbose\n").rows[0].claim == "'-v' is verbose"


def test_a_fixed_row_keeps_the_date_that_its_column_settled(read):
    bad = read("claim,kind,validFrom\n- a,typo,03/04/2026\nb,,25/04/2026\n").rows[0]
    fixed = (BAD_ROWS_HEADER + bad_row_line(bad)).replace('"typo"', "fact")
    resaved = workbook(csv.reader(io.StringIO(fixed.lstrip("\ufeff"))))
    expected = [Row(2, "- a", "fact", valid_from=datetime(2026, 4, 3, tzinfo=UTC))]
    assert read(fixed).rows == read(resaved).rows == expected
