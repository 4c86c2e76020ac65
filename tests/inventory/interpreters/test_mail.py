import pytest

from orchestrator.inventory.interpreters import extract_text
from tests.inventory.interpreters.samples import mail, pdf

ENCRYPTED = b"""MIME-Version: 1.0
Subject: Sealed
Content-Type: multipart/encrypted; boundary=b

--b
Content-Type: application/octet-stream

hQEMA5
--b--
"""


def lines(data):
    result = extract_text(bytes(data))
    assert result.state == "done", result
    return [line for line in result.text.split("\n") if line]


@pytest.mark.parametrize("cte", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize(("charset", "word"), [("utf-8", "Übereignung"), ("koi8-r", "договор"), ("euc-jp", "契約")])
def test_the_subject_and_body_are_decoded(cte, charset, word):
    body = " ".join([word] * 20)
    data = bytes(mail(body, subject=word, charset=charset, cte=cte))
    for saved in (data, data.replace(b"\n", b"\r\n"), data.replace(b"\n", b"\r"), b"\xef\xbb\xbf\n" + data):
        assert lines(saved) == [f"Subject: {word}", body]


def test_the_people_are_kept_as_written_and_the_routing_is_left_out():
    data = b"""Received: from relay.example.org
\tby inbox.example.org
DKIM-Signature: b=c2lnbmVk
From: "=?iso-8859-1?q?M=FCller?=" <jo@example.org> (archivist)
To: Smith, Al; Zo\xc3\xab <zoe@>

Hello
"""
    assert lines(data) == ['From: "Müller" <jo@example.org> (archivist)', "To: Smith, Al; Zoë <zoe@>", "Hello"]


@pytest.mark.parametrize("declared", ["", "; charset=us-ascii", "; charset=utf-8", "; charset=unknown-8bit"])
def test_a_body_with_no_charset_or_a_wrong_one_is_read(declared):
    data = f"MIME-Version: 1.0\nContent-Type: text/plain{declared}\n\nGrüße aus Köln"
    assert lines(data.encode("cp1252")) == ["Grüße aus Köln"]


def test_a_space_after_the_name_of_an_encoding_is_ignored():
    assert lines(b"Content-Transfer-Encoding: base64 \n\nZGVlZA==\n") == ["deed"]


def test_an_html_body_loses_its_markup():
    message = mail("Dear <b>Zo&euml;</b><style>p {}</style>", subtype="html", cte="base64")
    assert lines(message) == ["Subject: Minutes", "Dear Zoë"]


def test_attachments_give_their_names_and_words_and_a_damaged_one_spoils_nothing():
    message = mail("See these")
    message.add_attachment(b"%PDF-1.7 torn", "application", "pdf", filename="torn.pdf")
    message.add_attachment(pdf(b"deed of gift"), "application", "octet-stream", filename="Übergabe.pdf")
    message.add_attachment(b"pixels", "image", "png", filename="seal.png")
    message.add_attachment(mail("forwarded", subject="Earlier", cte="base64"))
    assert lines(message) == [
        *("Subject: Minutes", "See these", "torn.pdf", "Übergabe.pdf", "deed of gift", "seal.png"),
        *("Subject: Earlier", "forwarded"),
    ]


def test_an_mbox_gives_every_message():
    messages = [bytes(mail("first\n\nFrom noon to 1:30\nwe met")), ENCRYPTED, bytes(mail("last", cte="base64"))]
    data = b"".join(b"From jo@example.org Fri Mar  1 09:00:00 2024\n%s\n" % message for message in messages)
    assert lines(data) == [
        *("Subject: Minutes", "first", "From noon to 1:30", "we met"),
        *("Subject: Sealed", "Subject: Minutes", "last"),
    ]


def test_an_encrypted_mail_is_not_done():
    result = extract_text(ENCRYPTED)
    assert result.state == "failed" and "encrypted" in result.detail


@pytest.mark.parametrize(
    "text",
    [
        "From: Jo\nRe: the lease\n\nSign it.\n",
        "from: Jo\nreceived: 2024\nitem: vase\n",
        "Use this:\n\nMIME-Version: 1.0\n",
    ],
)
def test_text_that_only_looks_like_mail_keeps_every_word(text):
    assert extract_text(text.encode()).text == text
