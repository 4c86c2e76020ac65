import io
import random
import re
import sys
import zipfile

import pypdf
import pytest

from orchestrator.inventory.interpreters import extract_text
from tests.inventory.interpreters.samples import (
    cell,
    docx,
    epub,
    mail,
    opendocument,
    paragraph,
    pdf,
    pdf_of,
    pptx,
    run,
    shape,
    xlsx,
    zipped,
)

PAGE = """<!-- saved --><!DOCTYPE html><html><head><title>Tea &amp; cake</title><style>p { color: red }</style></head>
<body><script>var hidden</script><p>caf&eacute; un<span>split</span></p>
<table><tr><td>one<br>two</td><td>three</td></tr></table></body></html>"""
# Each takes the text of one paragraph, and optionally a `doctype`.
ZIPPED = {
    "docx": lambda text, **options: docx(paragraph(text), **options),
    "xlsx": lambda text, **options: xlsx(f"<row>{cell(text)}</row>", **options),
    "pptx": lambda text, **options: pptx(shape(text), **options),
    "odt": lambda text, **options: opendocument("text", f"<text:p>{text}</text:p>", **options),
    "epub": lambda text, **options: epub(f"<p>{text}</p>", **options),
}
DOCUMENTS = [pdf(b"words"), rb"{\rtf1 words}", *(make("words") for make in ZIPPED.values())]
each_zipped_format = pytest.mark.parametrize("make", ZIPPED.values(), ids=ZIPPED)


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


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (rb"\ansicpg1252{\fonttbl{\f0 Arial;}}\f0 Sch\'fctzen{\b verein}\par tagt", "Schützenverein tagt"),
        (rb"\ansicpg1251 \'ec\'e8\'f0", "мир"),
        (rb"\ansicpg1252{\fonttbl{\f1\fcharset128 Mincho;}}\f1 \'93\'8c\'8b\'9e", "東京"),
        (rb" \u1084?\u1080?\u1088? \u-10179?\u-9187?", "мир 🐝"),
        (rb" deed{\footnote witness}{\*\generator Writer;}", "deed witness"),
    ],
)
def test_rtf_gives_its_words_in_their_code_page_and_no_markup(source, expected):
    assert words(rb"{\rtf1\ansi" + source + b"}") == expected


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_a_spreadsheet_gives_its_hidden_rows_too_and_whole_numbers_as_they_were_typed():
    rows = f'<row>{cell("vase")}<c><v>4006381333931</v></c><c><v>0.1</v></c></row><row hidden="1">{cell("urn")}</row>'
    assert extract_text(xlsx(rows)).text == "Gifts\nvase\t4006381333931\t0.1\nurn"


def test_slides_give_their_groups_tables_and_notes():
    cells = "".join(f"<a:tc><a:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></a:txBody></a:tc>" for text in "ab")
    table = f"<a:graphic><a:graphicData><a:tbl><a:tr>{cells}</a:tr></a:tbl></a:graphicData></a:graphic>"
    shapes = f"{shape('title')}<p:grpSp>{shape('grouped')}</p:grpSp><p:graphicFrame>{table}</p:graphicFrame>"
    assert words(pptx(shapes, notes=shape("spoken"))) == "title grouped a b spoken"


def test_each_kind_of_opendocument_is_read():
    text = "<text:p>Grüße</text:p>"
    row = f'<table:table-row><table:table-cell office:value-type="string">{text}</table:table-cell></table:table-row>'
    slide = f"<draw:page><draw:frame><draw:text-box>{text}</draw:text-box></draw:frame></draw:page>"
    assert words(opendocument("text", text)) == words(opendocument("presentation", slide)) == "Grüße"
    assert words(opendocument("spreadsheet", f'<table:table table:name="One">{row}</table:table>')) == "One Grüße"


def test_a_comment_in_an_odt_does_not_join_the_word_that_it_is_about():
    comment = '<office:annotation office:name="a"><text:p>really</text:p></office:annotation>'
    body = f'<text:p>the {comment}deed<office:annotation-end office:name="a"/> of {comment}gift</text:p>'
    assert words(opendocument("text", body)) == "the deed of gift"


def test_a_book_gives_its_chapters_in_order_with_whole_words():
    first = '<h1>One</h1><p>un<b>split</b><a href="1.xhtml">1</a><br/>snake_case<img src="a.png" alt="map"/></p>'
    second = "<ul><li>a</li><li>b</li></ul><blockquote><p>quoted</p></blockquote><pre>code</pre>"
    assert words(epub(first, second)) == "One unsplit 1 snake_case map a b quoted code"


def test_a_locked_document_fails_and_says_so():
    office = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "EncryptedPackage".encode("utf-16-le")
    for data in (office, opendocument("text", "", locked=True), opendocument("spreadsheet", "", locked=True)):
        result = extract_text(data)
        assert result.state == "failed" and "needs a password" in result.detail
    assert extract_text(epub("<p>cover</p>", "?", encrypted="1.xhtml")) == ("failed", "", "the book is locked with DRM")
    assert words(epub("<p>open</p>", encrypted="font.otf")) == "open"


def test_a_document_with_only_pictures_is_not_done():
    for data in (pdf_of(b"BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"), docx("<w:p/>"), pptx(""), rb"{\rtf1{\pict 00}}"):
        result = extract_text(data)
        assert result.state == "unsupported" and "OCR" in result.detail


def test_a_book_with_one_rotted_chapter_is_not_done():
    data = bytearray(epub("<p>sound</p>", "<p>rotted</p>"))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        data[archive.getinfo("1.xhtml").header_offset + 60] ^= 1
    assert extract_text(bytes(data)).state == "failed"


@each_zipped_format
def test_a_document_cannot_pull_in_another_file(make, tmp_path):
    (tmp_path / "private").write_text("unshared")
    doctype = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    assert "unshared" not in str(extract_text(make("&x;", doctype=doctype)))


@each_zipped_format
def test_entities_cannot_multiply_a_document(make):
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(7))
    assert len(extract_text(make("&e7;", doctype=f'<!DOCTYPE d [<!ENTITY e0 "ha">{entities}]>')).text) < 100


@pytest.mark.parametrize("part", ["word/document.xml", "chapter.xhtml"])
def test_a_zip_bomb_is_refused_with_the_limit(part):
    result = extract_text(zipped({"mimetype": "", part: bytes(129 * 2**20)}))
    assert result.state == "failed" and "limit of 128 MiB" in result.detail


def test_another_kind_of_zip_is_unsupported():
    for parts in ({"notes.xml": "<a/>"}, {"mimetype": "image/openraster"}):
        assert extract_text(zipped(parts)).state == "unsupported"


@pytest.mark.parametrize("whole", [pdf(b"words"), docx(paragraph("words"))], ids=["pdf", "docx"])
def test_a_document_that_was_cut_short_fails_with_a_reason(whole):
    result = extract_text(whole[:100])
    assert result.state == "failed" and result.detail


def test_without_the_extra_documents_are_pending_and_plain_text_is_done(monkeypatch):
    for package in ("pypdf", "docx2python", "anydoc", "python_calamine"):
        monkeypatch.setitem(sys.modules, package, None)
    with_attachment = mail("words")
    with_attachment.add_attachment(pdf(b"words"), "application", "pdf")
    for data in (*DOCUMENTS, bytes(with_attachment)):
        result = extract_text(data)
        assert result.state == "pending" and "pip install '.[text]'" in result.detail
    assert words(b"caf\xe9") == words(b"<p>caf\xe9</p>") == "café"
    assert words(bytes(mail("café"))) == "Subject: Minutes café"
    assert extract_text(zipped({"notes.txt": "words"})).state == "unsupported"


def test_damaged_files_never_raise_and_give_only_text_that_can_be_stored():
    rng = random.Random(0)
    samples = [*DOCUMENTS, bytes(mail("café", "Grüße")), PAGE.encode(), PAGE.encode("utf-16"), b"caf\xe9 " * 50]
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
