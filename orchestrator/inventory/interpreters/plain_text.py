"""Decodes a text file whose encoding is not known, with chardet."""

from __future__ import annotations

import re

COLOUR_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"
# chardet also knows many rare encodings. If they are allowed, it often picks one for a short Windows-1252 file.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("iso8859-1", "iso8859-2", "iso8859-5", "iso8859-6", "iso8859-7", "iso8859-8", "iso8859-9", "iso8859-13"),
    *("koi8-r", "koi8-u", "cp437", "cp850", "cp852", "cp866", "mac-roman", "mac-cyrillic"),
    *("cp932", "shift_jis_2004", "euc_jp", "iso2022_jp", "gb18030", "big5", "cp949", "euc_kr"),
)


def decode_text(data: bytes) -> str | None:
    """The text, or None if the bytes are not text."""
    import chardet

    encoding = chardet.detect(
        re.sub(COLOUR_CODE.encode(), b"", data),  # A log with many colour codes would count as binary data.
        max_bytes=len(data) + 1,  # The first character that is not ASCII may come at the very end.
        include_encodings=_ENCODINGS,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    return encoding and data.decode(encoding, "replace")
