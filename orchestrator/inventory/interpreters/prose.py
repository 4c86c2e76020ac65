"""Extracts the text of word processors' files, slides and books with anydoc."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from orchestrator.inventory.interpreters.errors import Unreadable

if TYPE_CHECKING:
    from anydoc import Block, Inline


def prose_text(data: bytes) -> str:
    """A line for each paragraph, and then the footnotes."""
    import anydoc

    try:
        # Its Markdown would not do, because that has marks and escapes inside words.
        document = anydoc.to_document(data)
    except anydoc.EncryptedError:
        raise Unreadable("the document needs a password") from None
    blocks = [*document.blocks, *(block for note in document.notes for block in note.blocks)]
    return "\n".join(filter(None, _lines(blocks)))


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if listing := block.list:
            yield from _lines(inner for item in listing.items for inner in item.blocks)
        elif table := block.table:
            for row in table.grid:
                yield "\t".join(" ".join(_lines(slot.cell.blocks)) for slot in row if slot.cell).strip()
        elif quoted := block.blocks:
            yield from _lines(quoted)
        else:
            yield block.text or _joined(block.content or ())


def _joined(inlines: Iterable[Inline]) -> str:
    return "".join(map(_inline_text, inlines))


def _inline_text(inline: Inline) -> str:
    match inline.kind:
        case "text" | "anchor":
            return inline.text or ""
        case "line_break":
            return "\n"
        case _:
            # The spaces keep a picture's description, or the number that links to a footnote, out of the word before.
            return f" {inline.alt or inline.text or _joined(inline.content or ())} "
