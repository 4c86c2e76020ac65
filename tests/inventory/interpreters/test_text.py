import gzip
import random
import struct

import pytest

from orchestrator.inventory.interpreters import MAX_BYTES, extract_text

RUSSIAN = "Это отчёт про архив за прошлый год."
JAPANESE = "会議は明日の午後三時からです。"
LEGACY = [
    ("latin-1", "café"),
    ("latin-1", "Grüße aus Köln"),
    ("latin-1", "José Müller, François Ångström, São João, Zoë"),
    ("cp1252", "don\u2019t"),
    ("cp1252", "“Le cœur” — 5 €…"),
    ("mac-roman", "Le cœur a ses raisons, déjà vu"),
    ("cp850", "Grüße aus Köln"),
    ("cp1250", "Příliš žluťoučký kůň"),
    ("iso8859-2", "Zażółć gęślą jaźń"),
    ("cp1254", "yağmur için teşekkürler"),
    ("cp1251", "Москва"),
    ("cp1251", RUSSIAN),
    ("koi8-r", RUSSIAN),
    ("cp866", RUSSIAN),
    ("cp1253", "Καλημέρα κόσμε"),
    ("cp1255", "שלום עולם"),
    ("cp1256", "المكتبة مفتوحة اليوم"),
    ("shift_jis", JAPANESE),
    ("euc_jp", JAPANESE),
    ("iso2022_jp", JAPANESE),
    ("gb2312", "这是一个中文文件。"),
    ("big5", "這是一個中文檔案。"),
    ("euc_kr", "안녕하세요"),
]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_is_read_with_or_without_its_mark(encoding, mark):
    # Without a mark, very short text and UTF-16 that has no ASCII in it are not recognised.
    hard = ("hi", JAPANESE) if mark or encoding == "utf-8" else ()
    for text in ("hello", "# Café\n\n*naïve* 🐝\n", RUSSIAN, f"{JAPANESE}\n", *hard):
        assert extract_text((mark + text).encode(encoding)) == ("done", text, None)


@pytest.mark.parametrize(("encoding", "text"), LEGACY)
def test_a_legacy_encoding_is_recognised_in_a_short_file_and_in_a_long_one(encoding, text):
    for whole in (text, f"{text}\n" * 2000):
        assert extract_text(whole.encode(encoding)).text == whole


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_at_the_end_of_a_long_file(encoding):
    text = "Plain words.\n" * 30_000 + "Grüße aus Köln, 5 €"
    assert extract_text(text.encode(encoding)).text == text


def test_utf8_that_ends_in_the_middle_of_a_character_is_still_utf8():
    assert extract_text(RUSSIAN.encode() + b"\xd0").text == RUSSIAN + "\ufffd"
    assert extract_text("Ein schönes Café ".encode() + b"\xe2\x82").text == "Ein schönes Café \ufffd"


def test_text_is_normalised_for_searching():
    data = "cafe\u0301\r\no\ufb03ce\rhy\xadphen \x1b[32mgreen\x1b[0m\0padded".encode()
    assert extract_text(data).text == "café\noffice\nhyphen green padded"


def test_a_log_full_of_colour_codes_is_text():
    assert extract_text(b"\x1b[32mINFO\x1b[0m started\n" * 50).text == "INFO started\n" * 50


def test_an_empty_file_is_done_with_no_text():
    assert extract_text(b"") == ("done", "", None)


@pytest.mark.parametrize(
    "data",
    [
        b"\0" * 4096,
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(13),
        gzip.compress(str(list(range(1000))).encode(), mtime=0),
        random.Random(0).randbytes(4096),
        struct.pack("<1000h", *range(-25_000, 25_000, 50)),
        bytes(range(256)),
    ],
    ids=["zeros", "png", "gzip", "random", "samples", "every byte"],
)
def test_binary_data_is_unsupported(data):
    assert extract_text(data)[:2] == ("unsupported", "")


def test_a_file_over_the_limit_is_refused_with_the_limit():
    result = extract_text(b"a" * (MAX_BYTES + 1))
    assert result.state == "unsupported" and "64 MiB" in result.detail
