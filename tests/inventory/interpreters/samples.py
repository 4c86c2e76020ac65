"""Small documents, built from their formats' own parts."""

import io
import zipfile
import zlib
from email.message import EmailMessage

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


def relationships(*links):
    listed = "".join(f'<Relationship Id="{kind}" Type="{LINK}/{kind}" Target="{to}"/>' for kind, to in links)
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{listed}</Relationships>'


def office_package(main, parts):
    types = f'<Types xmlns="{OFFICE}/package/2006/content-types"/>'
    return zipped({"[Content_Types].xml": types, "_rels/.rels": relationships(("officeDocument", main)), **parts})


def docx(body, footnote="", doctype=""):
    names = f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:r="{LINK}"'
    return office_package(
        "word/document.xml",
        {
            "word/_rels/document.xml.rels": relationships(
                ("footnotes", "footnotes.xml"), ("hyperlink", "https://example.org/")
            ),
            "word/document.xml": f"{doctype}<w:document {names}><w:body>{body}</w:body></w:document>",
            "word/footnotes.xml": f'<w:footnotes {names}><w:footnote w:id="2">{footnote}</w:footnote></w:footnotes>',
        },
    )


def cell(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def xlsx(rows, doctype=""):
    names = f'xmlns="{OFFICE}/spreadsheetml/2006/main" xmlns:r="{LINK}"'
    sheets = '<sheets><sheet name="Gifts" sheetId="1" r:id="worksheet"/></sheets>'
    return office_package(
        "xl/workbook.xml",
        {
            "xl/workbook.xml": f"<workbook {names}>{sheets}</workbook>",
            "xl/_rels/workbook.xml.rels": relationships(("worksheet", "worksheets/sheet1.xml")),
            "xl/worksheets/sheet1.xml": f"{doctype}<worksheet {names}><sheetData>{rows}</sheetData></worksheet>",
        },
    )


def shape(text):
    return f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"


def pptx(shapes, notes="", doctype=""):
    names = f'xmlns:p="{OFFICE}/presentationml/2006/main" xmlns:a="{OFFICE}/drawingml/2006/main" xmlns:r="{LINK}"'
    slides = '<p:sldIdLst><p:sldId id="256" r:id="slide"/></p:sldIdLst>'
    return office_package(
        "ppt/presentation.xml",
        {
            "ppt/presentation.xml": f"<p:presentation {names}>{slides}</p:presentation>",
            "ppt/_rels/presentation.xml.rels": relationships(("slide", "slide.xml")),
            "ppt/_rels/slide.xml.rels": relationships(("notesSlide", "notes.xml")),
            "ppt/slide.xml": f"{doctype}<p:sld {names}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>",
            "ppt/notes.xml": f"<p:notes {names}><p:cSld><p:spTree>{notes}</p:spTree></p:cSld></p:notes>",
        },
    )


def opendocument(kind, body, doctype="", locked=False):
    """`kind` is "text", "spreadsheet" or "presentation"."""
    prefixes = {name: name for name in ("office", "text", "table", "manifest")} | {"draw": "drawing"}
    names = " ".join(f'xmlns:{p}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for p, name in prefixes.items())
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    lock = "<manifest:encryption-data></manifest:encryption-data>" if locked else ""
    entry = f'<manifest:file-entry manifest:full-path="content.xml">{lock}</manifest:file-entry>'
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": f"<manifest:manifest {names}>{entry}</manifest:manifest>",
            "content.xml": f"{doctype}<office:document-content {names}>{content}</office:document-content>",
        }
    )


def epub(*chapters, doctype="", encrypted=None):
    pages = {
        f"{number}.xhtml": f'{doctype}<html xmlns="http://www.w3.org/1999/xhtml"><body>{body}</body></html>'
        for number, body in enumerate(chapters)
    }
    items = "".join(f'<item id="{name}" href="{name}" media-type="application/xhtml+xml"/>' for name in pages)
    order = "".join(f'<itemref idref="{name}"/>' for name in pages)
    contents = f"<manifest>{items}</manifest><spine>{order}</spine>"
    root = '<rootfiles><rootfile full-path="book.opf"/></rootfiles>'
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": f"<container>{root}</container>",
        "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf">{contents}</package>',
    }
    if encrypted:
        parts["META-INF/encryption.xml"] = f'<encryption><CipherReference URI="{encrypted}"/></encryption>'
    return zipped(parts | pages)


def mail(body, subject="Minutes", **options):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(body, **options)
    return message
