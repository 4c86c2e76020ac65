"""Recognises HTML, and extracts its text with lxml."""

from __future__ import annotations

import re
from collections.abc import Mapping

_PREAMBLE = r"(?:[\s\ufeff]++|<\?(?>.*?>)|<!--(?>.*?-->))*+"
_PAGE = re.compile(_PREAMBLE + r"<(?:!doctype\s+html|html|head|body|meta|title)[\s>]", re.IGNORECASE | re.DOTALL)
_FRAGMENT = re.compile(
    _PREAMBLE + r"<(?:a|article|b|blockquote|center|div|font|form|h[1-6]|header|i|img|link|main|nav|ol|p|pre|script"
    r"|section|span|style|table|ul)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_INLINE_TAG = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strike|strong|sub|sup|time"
    "|tt|u|var|wbr"
)


def is_html(text: str) -> bool:
    """Markdown may also start with a tag, so a fragment counts as HTML only if it ends with one too."""
    return bool(_PAGE.match(text) or (_FRAGMENT.match(text) and text.rstrip().endswith(">")))


def html_text(page: str) -> str:
    """The title, the text and the descriptions of images, with one line for each block."""
    from lxml import etree

    parser = etree.HTMLParser(target=_TextCollector(), encoding="utf-8", huge_tree=True)
    lines = (" ".join(line.split()) for line in etree.fromstring(page.encode(), parser).split("\n"))
    return "\n".join(filter(None, lines))


class _TextCollector:
    """Receives lxml's parser events. Its tree would lose the text after many unclosed tags or a stray </html>."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._hidden = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.end(tag)
        self._hidden = tag in ("script", "style")
        if tag == "img":
            self._parts.append(attributes.get("alt", ""))

    def end(self, tag: str) -> None:
        self._hidden = False
        if not _INLINE_TAG.fullmatch(tag):
            self._parts.append("\n")

    def data(self, text: str) -> None:
        if not self._hidden:
            self._parts.append(text.replace("\n", " "))

    def close(self) -> str:
        return "".join(self._parts)
