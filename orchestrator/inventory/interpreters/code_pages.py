"""Guesses the encoding of text that is not Unicode and does not say what it is.

Statistical detectors need a few paragraphs, and read "café" as anything. So the common encodings are first tried
against the spelling of their languages, and charset-normalizer is asked only when none of them fits.
"""

from __future__ import annotations

import re
from collections import Counter

_SAMPLE_BYTES = 2**14
_GOOD_FIT = 0.9
_WESTERN_HEAD_START = 0.005

_WESTERN = ("àâæçéèêëîïôœùûü", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "åäöé", "æøåé", "áðéíóúýþæö", "àçèéíïòóú")
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ")
# Each encoding with the accented letters of the languages that it serves. Where two fit equally, the earlier wins.
_LATIN = {
    "cp1252": _WESTERN,
    "cp1250": _CENTRAL,
    "iso8859-2": _CENTRAL,
    "cp1254": ("çğ\u0131öşüâ\u0130",),
    "mac-roman": _WESTERN,
    "cp850": _WESTERN,
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
}
_COMMON_RUSSIAN = "\u043e\u0435\u0430\u0438\u043d\u0442\u0441\u0440\u0432\u043b\u043a\u043c\u0434\u043f\u0443\u0456"
_COMMON_GREEK = "αάοόιίεέτσςνηήυρπκμ"
# Each encoding with its script's block, and the letters that make up about four fifths of its text.
_ALPHABETS = {
    "cp1251": ("\u0400-\u04ff", _COMMON_RUSSIAN),
    "koi8-r": ("\u0400-\u04ff", _COMMON_RUSSIAN),
    "cp866": ("\u0400-\u044f\u0451", _COMMON_RUSSIAN),
    "cp1253": ("\u0386-\u03ce", _COMMON_GREEK),
    "iso8859-7": ("\u0386-\u03ce", _COMMON_GREEK),
    "cp1255": ("\u05d0-\u05ea", "יוהלארתבמשנםע"),
    "cp1256": ("\u0621-\u0652", "اليمونرتبةعدهف"),
}
# Each encoding with the two-byte codes of its punctuation and everyday characters. Their bytes overlap, and Korean's
# everyday range lies inside the Chinese ones, so the order matters.
_IDEOGRAPHIC = {
    "cp932": ((0x8140, 0x8396), (0x889F, 0x9872)),
    "cp949": ((0xA1A1, 0xA3FE), (0xB0A1, 0xC8FE)),
    "gb18030": ((0xA1A1, 0xA3FE), (0xB0A1, 0xD7FE)),
    "euc_jp": ((0xA1A1, 0xA5FE), (0xB0A1, 0xCFFE)),
    "cp950": ((0xA140, 0xA2FE), (0xA440, 0xC67E)),
}
_WITHIN_WORDS = "\u2019\u2018\u2013\u2014\u2026\xa0\xad\xb4\xb7"
_BEFORE_WORDS = "“”„«»¿¡€£¥©§•°µ\u201a\u2039"
_AFTER_WORDS = "“”«»®™©°ºª²³€\u203a"
_APART = "½¼¾±÷¢†‰¶¹\xd7"
_SIGNS = _WITHIN_WORDS + _BEFORE_WORDS + _AFTER_WORDS + _APART


def guess_code_page(data: bytes) -> str | None:
    """The likeliest encoding, or None if the bytes read as no language."""
    sample = _sample(data)
    fits = {name: _latin_fit(sample.decode(name, "replace"), languages) for name, languages in _LATIN.items()}
    if fits["cp1252"] == 1:
        return "cp1252"
    fits["cp1252"] += _WESTERN_HEAD_START
    fits |= {name: _ideographic_fit(sample, name, ranges) for name, ranges in _IDEOGRAPHIC.items()}
    fits |= {name: _alphabet_fit(sample.decode(name, "replace"), *script) for name, script in _ALPHABETS.items()}
    best = max(fits, key=fits.__getitem__)
    if fits[best] >= _GOOD_FIT:
        return best
    from charset_normalizer import from_bytes

    detected = from_bytes(sample).best()
    if detected and detected.coherence > 0.2 and fits.get(detected.encoding, 1) > 0.5:
        return detected.encoding
    if fits[best] > 0.5:
        return best
    # Whatever it is, text that is mostly ASCII is worth searching.
    return "cp1252" if len(data.decode("ascii", "ignore")) * 4 >= len(data) * 3 else None


def _sample(data: bytes) -> bytes:
    """The first words that are not plain ASCII. No encoding here has a space or a line end inside a character."""
    words = []
    size = 0
    for found in re.finditer(rb"(?<![^\0- ])[!-\x7f]*+[\x80-\xff][^\0- ]*+", data):
        words.append(found[0][:_SAMPLE_BYTES])
        size += len(found[0])
        if size > _SAMPLE_BYTES:
            break
    return b" ".join(words)


def _latin_fit(text: str, languages: tuple[str, ...]) -> float:
    """The share of the characters beyond ASCII that stand where one of these languages could have them."""
    text = f"   {text} "
    # Many different signs in a row are another script read as Latin.
    text = re.sub(r"[^\0-\x7f]{4,}", lambda run: _unless_jumbled(run[0]), text)
    letters: Counter[str] = Counter()
    total = signs = 0
    for found in re.finditer(r"[^\0-\x7f]", text):
        at = found.start()
        before, character, after = text[at - 1], text[at], text[at + 1]
        total += 1
        if character in _SIGNS:
            signs += character in _WITHIN_WORDS or (
                (not before.isalpha() or character in _AFTER_WORDS)
                and (not after.isalpha() or character in _BEFORE_WORDS)
            )
        elif _fits_its_word(text[at - 3 : at], character, after):
            letters[character if character == "\u0130" else character.lower()] += 1
    in_one = max(sum(letters[letter] for letter in language) for language in languages)
    in_any = sum(letters[letter] for letter in set("".join(languages)))
    # Names and loanwords mix languages, which counts for a little less than keeping to one.
    return (signs + in_one + 0.85 * (in_any - in_one)) / max(total, 1)


def _unless_jumbled(run: str) -> str:
    return run if len(set(run) - set("\xa0«»“”…")) < 3 else re.sub(f"[{_SIGNS}]", "\ufffd", run)


def _fits_its_word(before: str, letter: str, after: str) -> bool:
    if letter.isupper() and before[-1].islower():
        return False
    if letter.islower() and letter != "ß" and (after.isupper() or (before[-2:].isalpha() and before[-2:].isupper())):
        return False
    # Four accented letters in a row, or a word of nothing else, is another script read as Latin.
    neighbours = [character for character in before[-1] + after if character.isalpha()]
    if neighbours and not any(character.isascii() for character in neighbours):
        return any(character.isascii() and character.isalpha() for character in before)
    return True


def _alphabet_fit(text: str, block: str, common: str) -> float:
    total = len(text) - len(text.encode("ascii", "ignore")) - sum(map(text.count, "«»\u2013\u2014…№\xa0"))
    words = re.findall(rf"(?<![^\W\d_])[{block}]++(?![^\W\d_])", text)
    # A final sigma or a final Hebrew letter inside a word shows another alphabet behind the bytes.
    words = [word for word in words if not re.search("[ςךםןףץ].", word)]
    # KOI8-R and Windows-1251 swap capitals and small letters, and the small ones are likelier.
    fitting = sum(len(word) * (1 if word[1:] == word[1:].lower() else 0.98 * word.isupper()) for word in words)
    letters = "".join(words).lower()
    usual = sum(map(letters.count, common)) / max(len(letters), 1)
    return fitting / max(total, 1) * (0.6 + 0.35 * min(usual / 0.8, 1) + 0.04 * usual)


def _ideographic_fit(sample: bytes, encoding: str, ranges: tuple[tuple[int, int], ...]) -> float:
    text = sample.decode(encoding, "replace")
    counts = Counter(character for character in text if not character.isascii())
    everyday = 0
    for character, count in counts.items():
        code = int.from_bytes(character.encode(encoding, "ignore"))
        # Korean's and Chinese's extensions reuse those rows with second bytes below the usual ones.
        lowest_second_byte = ranges[0][0] & 0xFF
        if code & 0xFF >= lowest_second_byte and any(low <= code <= high for low, high in ranges):
            everyday += count
    # An accented letter and the plain one after it often form an ideograph, alone in the middle of a Latin word.
    strays = len(re.findall(r"[A-Za-z][^\0-\x7f](?![^\0-\x7f])|(?<![^\0-\x7f])[^\0-\x7f][a-z]", text))
    return max(everyday - strays, 0) / max(counts.total(), 1)
