import subprocess
import sys
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject
from reportlab.pdfgen.canvas import Canvas

from reviewhub.text.extract import DOCX, UnreadableSource, extract
from reviewhub.text.locate import locate
from reviewhub.text.outline import trail
from reviewhub.text.rules import split_rules


def saved(save):
    save(buffer := BytesIO())
    return buffer.getvalue()


def pdf(*pages):
    canvas = Canvas(BytesIO())
    for lines in pages:
        canvas.rect(10, 10, 50, 50)
        for number, line in enumerate(lines):
            canvas.drawString(72, 720 - 14 * number, line)
        canvas.showPage()
    return canvas.getpdfdata()


def encrypted(password):
    writer = PdfWriter(clone_from=BytesIO(pdf(["Keep logs."])))
    writer.encrypt(password, "owner", algorithm="AES-256")
    return saved(writer.write)


def pdf_bomb():
    writer, stream = PdfWriter(), DecodedStreamObject()
    stream.set_data(b"q Q " * 2_000_000)
    writer.add_blank_page(100, 100).replace_contents(stream.flate_encode())
    return saved(writer.write)


def zipped(name, data):
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


def html(body):
    return extract(f"<!doctype html>{body}".encode()).text


def test_a_pdf_quote_is_found_on_its_page():
    lines = ["# not a heading", "```", "The office’s “reten-", "tion” period is", "30 days."]
    found = extract(pdf(["Cover"], [], lines, ["End"]), "misnamed.txt")
    span = locate(found.text, 'The oﬃce\'s "retention" period is 30 days.')
    assert found.media_type == "application/pdf"
    assert found.text[span.start : span.end] == "\n".join(lines[2:])
    assert [heading.title for heading in trail(found.headings, span.start)] == ["Page 3"]
    assert [heading.title for heading in found.headings] == ["Page 1", "Page 3", "Page 4"]


def test_ligatures_in_the_source_keep_offsets_exact():
    text = "ﬁ " * 900 + "An eﬃcient work-\nﬂow for staﬀ."
    span = locate(text, "efficient workflow for staff")
    assert text[span.start : span.end] == "eﬃcient work-\nﬂow for staﬀ"
    assert locate(text, "icient workflow") is None


def test_a_scan_has_no_text():
    found = extract(pdf([], []))
    assert (found.text, found.headings) == ("", [])


def test_a_pdf_that_opens_without_a_password_is_read():
    assert extract(encrypted("")).text == "# Page 1\n\nKeep logs."


def test_docx_becomes_markdown_as_word_shows_it():
    file = docx.Document()
    file.add_heading("Retention", 1)
    paragraph = file.add_paragraph("Keep logs ")
    paragraph.add_run("forever ").font.hidden = True
    for tag, text in (("w:del", "60 days."), ("w:ins", "30 days.")):
        run, change = paragraph.add_run(text)._r, OxmlElement(tag)
        run.addprevious(change)
        change.append(run)
    file.add_paragraph("Never:", "List Bullet")
    file.add_paragraph("share keys", "List Bullet 2")
    cells = file.add_table(2, 2)._cells
    for cell, text in zip(cells, ["Plan", "Days", "A|B", "7"], strict=True):
        cell.text = text
    found = extract(saved(file.save))
    assert found.media_type == DOCX
    assert [rule.claim for rule in split_rules(found.text)] == [
        "Retention: Keep logs 30 days.",
        "Retention — Never: share keys",
        "Retention — Plan: A|B; Days: 7",
    ]


def test_html_becomes_markdown():
    assert html(
        "<title>T</title><h2>Re<b>lease</b></h2><p>Run <code>make</code>\n &amp; wait.<br>Go."
        "<ul><li>One<ul><li>Two</ul><li><s>Old</s></ul><pre>a\n  b</pre>"
        "<table><tr><th>Plan<th>Days<tr><td>Free<td>7</table><p># plain"
    ) == (
        "## Release\n\nRun `make` & wait.\nGo.\n\n- One\n  \n  - Two\n\n- ~~Old~~\n\n"
        "```\na\n  b\n```\n\n| Plan | Days |\n| --- | --- |\n| Free | 7 |\n\n    # plain"
    )


@pytest.mark.parametrize(
    "hidden",
    [
        "<script>x</script><style>p{}</style><!-- x --><template>x</template>",
        "<p hidden>x</p><dialog>x</dialog>",
        "<p style='DISPLAY:/**/ none'>x</p><p style='font-size:0px'>x</p>",
        "<p style='position:absolute;left:-9999px'>x</p>",
        "<style>a:::{display:none} .a, #b > i {opacity: 0}</style><p class=a>x<p id=b><i>x</i>",
        "<style>@media print { p {display:none} }</style>",
        "<table><tr hidden><td>x</table><pre><b hidden>x</b></pre>",
    ],
)
def test_hidden_html_is_not_evidence(hidden):
    assert html(f"<p style='opacity:0.5'>Shown</p>{hidden}") == "Shown"


def test_a_power_or_a_footnote_does_not_join_the_number_before_it():
    file = docx.Document()
    paragraph, markup = file.add_paragraph(), ""
    for text, raised in (("Keep 10", "3"), (" rows for 30", "1"), (" days from the 1", "st")):
        paragraph.add_run(text)
        paragraph.add_run(raised).font.superscript = True
        markup += f"{text}<sup><a href=#>{raised}</a></sup>"
    expected = "Keep 10³ rows for 30¹ days from the 1st"
    assert (extract(saved(file.save)).text, html(markup)) == (expected, expected)


def test_a_raised_decimal_does_not_join_it_either():
    assert html("2<sup>1.5</sup>") == "2¹.⁵"


@pytest.mark.parametrize(
    ("rows", "claims"),
    [
        ("<td rowspan=2>Free<td>EU<td>7<tr><td>US<td>30", ["Region: US; Days: 30"]),
        ("<td>Free<td rowspan=2>EU<td>7<tr><td>Paid<td>30", ["Plan: Paid; Days: 30"]),
        ("<td rowspan=2 colspan=2>Free<td>7<tr><td>30<tr><td>Paid", ["Days: 30", "Plan: Paid"]),
        ("<td rowspan=0>Free<td>EU<tr><td>US<tbody><tr><td>Paid", ["Region: US", "Plan: Paid"]),
    ],
)
def test_an_html_cell_stays_in_its_column_beside_one_that_spans_rows(rows, claims):
    text = html(f"<table><tr><th>Plan<th>Region<th>Days<tr>{rows}</table>")
    assert [rule.claim for rule in split_rules(text)][1:] == claims


def test_a_docx_row_that_starts_late_keeps_its_columns():
    file = docx.Document()
    table = file.add_table(2, 2)
    for cell, text in zip(table._cells, ["Plan", "Days", "", "7"], strict=True):
        cell.text = text
    row = table.rows[1]._tr
    row.remove(row.tc_lst[0])
    row.get_or_add_trPr().append(OxmlElement("w:gridBefore", {qn("w:val"): "1"}))
    assert [rule.claim for rule in split_rules(extract(saved(file.save)).text)] == ["Days: 7"]


def test_markdown_that_opens_with_a_tag_stays_markdown():
    data = b"<p>Logo</p>\n\n# Rules\n"
    assert extract(data, "README.md").text == data.decode()
    assert extract(data, "page.HTML").media_type == "text/html"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: encrypted("secret"), "encrypted"),
        (lambda: pdf(["Text"])[:300], "damaged"),
        (pdf_bomb, "unpacks"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "legacy"),
        (lambda: zipped("word/document.xml", bytes(31_000_000)), "unpacks"),
        (lambda: zipped("word/document.xml", "<"), "damaged"),
        (lambda: zipped("xl/workbook.xml", ""), "not a DOCX"),
        (lambda: saved(docx.Document().save)[:2000], "damaged"),
        (lambda: b"<html>" + b"<dd><li>" * 50_000, "nests"),
        (lambda: b"<html>" + b"<div>" * 300, "nests"),
        (lambda: b"<html>" + b"<div>" * 300_000, "nests"),
    ],
)
def test_a_refusal_names_its_cause(make, cause):
    with pytest.raises(UnreadableSource, match=cause):
        extract(make())


def test_text_needs_no_heavy_library():
    code = (
        "import sys; from reviewhub.text.extract import extract; extract(b'# A');"
        "assert not {'pypdf', 'docx', 'selectolax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
