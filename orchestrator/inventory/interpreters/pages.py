"""The words of an HTML page.

This reads the stream of tags and builds no tree. Parsers that lay a page out drop everything after 255 unclosed tags
or after a stray </html>, and old pages have both.
"""

from __future__ import annotations

import re
from html.parser import HTMLParser

_PREAMBLE = r"(?:[\s\ufeff]++|<\?(?>.*?>)|<!--(?>.*?-->))*+"
_PAGE = re.compile(_PREAMBLE + r"<(?:!doctype\s+html|html|head|body|meta|title)[\s>]", re.IGNORECASE | re.DOTALL)
_FRAGMENT = re.compile(
    _PREAMBLE + r"<(?:a|article|b|blockquote|center|div|font|form|h[1-6]|header|i|img|link|main|nav|ol|p|pre|script"
    r"|section|span|style|table|ul)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_WITHIN_WORDS = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strike|strong|sub|sup|time"
    "|tt|u|var|wbr"
)
_UNSEEN = ("script", "style")


def is_html(text: str) -> bool:
    """Markdown may open with a tag too, so a fragment counts only if it also ends with one."""
    return bool(_PAGE.match(text) or (_FRAGMENT.match(text) and text.rstrip().endswith(">")))


def html_text(page: str) -> str:
    """The title, the text and the descriptions of images, with a line for each block."""
    reader = _Reader()
    reader.feed(page)
    reader.close()
    lines = (" ".join(line.split()) for line in "".join(reader.parts).split("\n"))
    return "\n".join(filter(None, lines))


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._unseen = tag in _UNSEEN
        if tag == "img":
            self.parts.append(f"{dict(attrs).get('alt') or ''}\n")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        if not _WITHIN_WORDS.fullmatch(tag):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(data.replace("\n", " "))

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        # Some releases of the base class raise on a "<![" that they do not know. Browsers skip to the next ">".
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1
