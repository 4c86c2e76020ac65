"""Decides whether bytes are text, and decodes them."""

from __future__ import annotations

import codecs
import re

from orchestrator.inventory.interpreters.code_pages import guess_code_page
from orchestrator.inventory.unicode_forms import marked_encoding, wide_encoding

_SAMPLE = 2**16
_NEVER_IN_TEXT = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f\ufffd\uffff]")
_DECLARED = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# Browsers read these labels as the larger sets that Windows made of them, and pages rely on it.
_SUPERSETS = {"iso8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}


def decode_text(data: bytes) -> str | None:
    """The text, or None if the bytes are not text."""
    if marked := marked_encoding(data):
        return _if_text(data.decode(marked, "replace"))
    if _is_text_with_nuls(data[:_SAMPLE]):
        data = re.sub(rb"\0+", b" ", data.rstrip(b"\0"))
    elif wide := _unmarked_wide(data):
        return _if_text(data.decode(wide, "replace"))
    if _if_text(data[:_SAMPLE].decode("latin-1")) is None:
        return None
    if data.isascii():
        return data.decode("iso2022_jp_ext" if re.search(rb"\x1b\$[B@]", data) else "ascii", "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        pass
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd")
    # Other encodings seldom form valid UTF-8 by chance, so this is UTF-8 that was cut short or has a stray byte.
    if len(text) - len(text.encode("ascii", "ignore")) - damaged >= 2 * damaged:
        return text
    encoding = _declared(data) or guess_code_page(data)
    return None if encoding is None else data.decode(encoding, "replace")


def _if_text(text: str) -> str | None:
    sample = text[:_SAMPLE]
    # One cut-off character at the end does not make a short file binary.
    odd = len(_NEVER_IN_TEXT.findall(sample.removesuffix("\ufffd")))
    return text if odd * 100 <= len(sample) else None


def _is_text_with_nuls(sample: bytes) -> bool:
    """Fixed-width exports pad their fields with NUL, and so does a crash the end of a log."""
    if b"\0" not in sample or wide_encoding(sample):
        return False
    fields = re.split(rb"\0+", sample)
    text = b"".join(fields).decode(errors="replace")
    return len(text) >= 10 * (len(fields) - 1) and not _NEVER_IN_TEXT.search(text.removesuffix("\ufffd"))


def _unmarked_wide(data: bytes) -> str | None:
    head = data[:4096]
    if not re.search(rb"[\x00-\x06\x0e]", head):
        return None
    # Text in a script other than Latin has few zero bytes, so both byte orders get a hearing.
    for encoding in filter(None, (wide_encoding(head), "utf-16-le", "utf-16-be")):
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(head, final=len(data) == len(head))
        except UnicodeDecodeError:
            continue
        readable = sum(character.isprintable() or character.isspace() for character in text)
        if readable >= 0.99 * len(text) and (encoding.startswith("utf-32") or _has_the_shape_of_writing(text)):
            return encoding
    return None


def _has_the_shape_of_writing(text: str) -> bool:
    """Most pairs of bytes are some character. Writing has ASCII between its words, or keeps to one script."""
    plain = len(text.encode("ascii", "ignore"))
    kana = len(re.findall("[\u3000-\u30ff\uff01-\uff1f]", text))
    blocks = {ord(character) >> 8 for character in text} - {0}
    return (plain + kana) * 16 >= len(text) or (len(text) > 3 and len(blocks) == 1)


def _declared(data: bytes) -> str | None:
    if not (label := _DECLARED.search(data[:2048])):
        return None
    try:
        name = codecs.lookup(label[1].decode()).name
        name = _SUPERSETS.get(name, name)
        data.decode(name)
    except (LookupError, ValueError):
        return None
    return None if name.startswith("utf") else name
