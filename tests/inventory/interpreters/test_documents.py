import io
import random
import re
import sys

import pypdf
import pytest

from orchestrator.inventory.interpreters import extract_text
from tests.inventory.interpreters.samples import docx, paragraph, pdf, run, zipped

PAGE = """<!-- saved --><!DOCTYPE html><html><head><title>Tea &amp; cake</title><style>p { color: red }</style></head>
<body><script>var hidden</script><p>caf&eacute; un<span>split</span></p>
<table><tr><td>one<br>two</td><td>three</td></tr></table></body></html>"""


def words(data):
    result = extract_text(data)
    assert result.state == "done", result
    return " ".join(result.text.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_html_gives_its_title_and_visible_words_in_reading_order(encoding):
    assert words(PAGE.encode(encoding)) == "Tea & cake café unsplit one two three"


def test_html_is_read_in_the_encoding_that_it_declares_unless_it_is_plainly_utf8():
    page = '<?xml version="1.0" encoding="iso-8859-5"?>\n<html><body>мир</body></html>'
    assert words(page.encode("iso8859-5")) == words(page.encode()) == "мир"
    assert words('<meta charset="windows-1250"><p>proszę'.encode("cp1250")) == "proszę"
    assert words('<meta charset="shift_jis"><p>東京'.encode("shift_jis")) == "東京"


@pytest.mark.parametrize("opening", ["<tr><td>", "<font>", "<div>", "</html>", "<![odd]>"])
def test_html_with_unclosed_or_stray_tags_is_read_to_its_end(opening):
    page = "<html><script>hidden</script><table>" + f"{opening}word " * 3000 + "caf&eacute;"
    assert words(page.encode()) == "word " * 3000 + "café"


def test_neighbouring_blocks_do_not_run_into_one_word():
    page = b'<section>a</section><section>b</section><dt>c<dd>d<button>e</button><img alt="f">'
    assert words(page) == "a b c d e f"


def test_an_html_fragment_loses_its_tags_but_markdown_keeps_its_text():
    assert words(b"<h1>Tea</h1><p>and cake</p>\n") == "Tea and cake"
    markdown = '<p align="center">Logo</p>\n\n# Use\n\nWrite `<script>` or %PDF-1.4 here.\n'
    assert extract_text(markdown.encode()).text == markdown


def test_a_pdf_gives_every_page_with_its_ligatures_spelled_out():
    assert words(pdf(b"the \\256rst page", b"second page")) == "the first page second page"


@pytest.mark.parametrize(("password", "expected"), [("", ("done", "open")), ("secret", ("failed", ""))])
def test_an_encrypted_pdf_is_read_unless_it_needs_a_password(password, expected):
    writer, out = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(b"open"))), io.BytesIO()
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(out)
    result = extract_text(out.getvalue())
    assert result[:2] == expected
    assert result.detail == ("the PDF needs a password" if password else None)


def test_a_docx_gives_its_paragraphs_tables_links_and_footnotes_and_no_markup():
    link = f'<w:hyperlink r:id="hyperlink">{run("linked")}</w:hyperlink>'
    body = (
        f'<w:p>{run("Gr")}{run("üße ")}{link}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>'
        f"<w:tbl><w:tr><w:tc>{paragraph('left')}</w:tc><w:tc>{paragraph('a &lt; b')}</w:tc></w:tr></w:tbl>"
    )
    assert words(docx(body, footnote=paragraph("small print"))) == "Grüße linked left a < b small print"


def test_a_docx_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "private").write_text("unshared")
    doctype = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    assert "unshared" not in str(extract_text(docx(paragraph("&x;"), doctype=doctype)))


def test_a_zip_bomb_is_refused_with_the_limit():
    result = extract_text(zipped({"word/document.xml": bytes(129 * 2**20)}))
    assert result.state == "failed" and "limit of 128 MiB" in result.detail


def test_another_kind_of_zip_is_unsupported():
    assert extract_text(zipped({"xl/workbook.xml": "<a/>"})).state == "unsupported"


@pytest.mark.parametrize("whole", [pdf(b"words"), docx(paragraph("words"))], ids=["pdf", "docx"])
def test_a_document_that_was_cut_short_fails_with_a_reason(whole):
    result = extract_text(whole[:100])
    assert result.state == "failed" and result.detail


def test_without_the_extra_documents_are_pending_and_plain_text_is_done(monkeypatch):
    for package in ("pypdf", "docx2python"):
        monkeypatch.setitem(sys.modules, package, None)
    for data in (pdf(b"words"), docx(paragraph("words"))):
        result = extract_text(data)
        assert result.state == "pending" and "pip install '.[text]'" in result.detail
    assert words(b"caf\xe9") == words(b"<p>caf\xe9</p>") == "café"


def test_damaged_files_never_raise_and_give_only_text_that_can_be_stored():
    rng = random.Random(0)
    samples = [pdf(b"words"), docx(paragraph("words")), PAGE.encode(), PAGE.encode("utf-16"), b"caf\xe9 " * 50]
    states = set()
    for _ in range(400):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + 2] = rng.choice([rng.randbytes(2), b"\0\xd8", b"&#xD800;", b"&#0;"])
        state, text, detail = extract_text(bytes(data))
        assert not re.search("[\0\ud800-\udfff]", text + (detail or "")), data
        states.add(state)
    assert states == {"done", "failed", "unsupported"}
