"""Recognises a mail or an mbox, and extracts its text with the standard library."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, cast

from orchestrator.inventory.interpreters.errors import Unreadable
from orchestrator.inventory.interpreters.html import html_text
from orchestrator.inventory.interpreters.plain_text import decode_text

if TYPE_CHECKING:
    from email.message import Message

_FIELD = rb"[!-9;-~]++:.*+\n(?:[ \t].*+\n)*+"
# A memo or a YAML file may start with "From:" too, so this looks for a field that only a mail program writes.
_MAIL = re.compile(
    rb"(?:%s)*?(?:mime-version: *1|message-id:\s*<|received: (?:from|by) |content-transfer-encoding:|subject: *=\?)"
    % _FIELD,
    re.IGNORECASE,
)
_MBOX_SEPARATOR = re.compile(rb"^From \S+ .*\d:\d\d.*\n(?=%s)" % _FIELD, re.MULTILINE)

_HEADERS = ("From", "Sender", "Reply-To", "To", "Cc", "Bcc", "Newsgroups", "Date", "Subject", "Keywords", "Message-ID")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_WITHOUT_WORDS = ("image/", "audio/", "video/", "application/pgp-signature", *_ENCRYPTED)


def is_mail(data: bytes) -> bool:
    data = _trimmed(data)
    return bool(_MBOX_SEPARATOR.match(data) or _MAIL.match(data))


def mail_text(data: bytes, attachment_text: Callable[[bytes], str]) -> str:
    """The headers that people read, the bodies, and the name and text of each attachment."""
    from email import message_from_bytes, policy

    lenient = policy.default.clone(header_factory=_header_text)
    data = _trimmed(data)
    sources = _MBOX_SEPARATOR.split(data)[1:] if _MBOX_SEPARATOR.match(data) else [data]
    messages = [message_from_bytes(source, policy=lenient) for source in sources]
    if all(message.get_content_type() in _ENCRYPTED for message in messages):
        raise Unreadable("the mail is encrypted, or wrapped by S/MIME")
    return "\n".join(text for message in messages for text in _texts(message, attachment_text) if text)


def _trimmed(data: bytes) -> bytes:
    data = data.removeprefix(BOM_UTF8).lstrip()
    return data if b"\n" in data else data.replace(b"\r", b"\n")  # Classic Mac OS ended its lines with CR alone.


def _header_text(_name: str, value: str) -> str:
    from email import policy

    # Decoding is slow, and an mbox must be read within the time limit for one file.
    if "=?" in value or not value.isascii():
        # Each is read as a subject is, because the parser of addresses drops what it does not understand.
        value = str(policy.default.header_factory("Subject", value))
    return value.strip()


def _texts(part: Message, attachment_text: Callable[[bytes], str]) -> Iterator[str]:
    yield from (f"{name}: {value}" for name in _HEADERS for value in part.get_all(name, ()))
    yield part.get_filename("")
    kind = part.get_content_type()
    if kind.startswith(_WITHOUT_WORDS):
        return
    if part.is_multipart():
        for inner in cast("list[Message]", part.get_payload()):
            yield from _texts(inner, attachment_text)
        return
    content = cast(bytes, part.get_payload(decode=True))
    if kind.startswith("text/") and kind != "text/rtf":
        text = _decoded(content, part.get_content_charset("ascii"))
        yield html_text(text) if text and kind == "text/html" else text
    else:
        yield attachment_text(content)


def _decoded(content: bytes, charset: str) -> str:
    try:
        return content.decode(charset)
    except (LookupError, ValueError):  # Mail often names no charset, or the wrong one.
        return decode_text(content) or ""
