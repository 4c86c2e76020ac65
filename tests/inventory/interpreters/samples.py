"""Small documents, built from their formats' own parts."""

import io
import zipfile
import zlib

OFFICE = "http://schemas.openxmlformats.org"
LINK = f"{OFFICE}/officeDocument/2006/relationships"


def pdf_of(*streams):
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    pages = []
    for stream in map(zlib.compress, streams):
        objects.append(b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(stream), stream))
        page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
        objects.append(page % len(objects))
        pages.append(b"%d 0 R" % len(objects))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), b" ".join(pages))
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    return body + table + b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(body))


def pdf(*pages):
    return pdf_of(*(b"BT /F 12 Tf 50 700 Td (%s) Tj ET" % page for page in pages))


def slow_pdf():
    """A few kilobytes that keep the parser busy for minutes."""
    return pdf_of(*[b"BT /F 12 Tf (a) Tj ET\n" * 50_000] * 100)


def zipped(parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return out.getvalue()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text):
    return f"<w:p>{run(text)}</w:p>"


def docx(body, footnote="", doctype=""):
    def relationships(*links):
        listed = "".join(f'<Relationship Id="{kind}" Type="{LINK}/{kind}" Target="{to}"/>' for kind, to in links)
        return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{listed}</Relationships>'

    names = f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:r="{LINK}"'
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{OFFICE}/package/2006/content-types"/>',
            "_rels/.rels": relationships(("officeDocument", "word/document.xml")),
            "word/_rels/document.xml.rels": relationships(
                ("footnotes", "footnotes.xml"), ("hyperlink", "https://example.org/")
            ),
            "word/document.xml": f"{doctype}<w:document {names}><w:body>{body}</w:body></w:document>",
            "word/footnotes.xml": f'<w:footnotes {names}><w:footnote w:id="2">{footnote}</w:footnote></w:footnotes>',
        }
    )
