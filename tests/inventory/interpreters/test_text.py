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
    ("shift_jis", "東京"),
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
    for text in ("hi", "# Café\n\n*naïve* 🐝\n", RUSSIAN, JAPANESE):
        assert extract_text((mark + text).encode(encoding), b"a") == ("done", text, None)


@pytest.mark.parametrize(("encoding", "text"), LEGACY)
def test_a_legacy_encoding_is_recognised_in_a_short_file_and_deep_in_a_long_one(encoding, text):
    for whole in (text, f"{text}\n" * 2000, "Plain words.\n" * 10_000 + text):
        assert extract_text(whole.encode(encoding), b"a.txt").text == whole


def test_utf8_with_a_stray_byte_is_still_utf8():
    assert extract_text(RUSSIAN.encode() + b"\xd0", b"a").text == RUSSIAN + "\ufffd"
    assert extract_text("Ein schönes Café ".encode() + b"\xe2\x82", b"a").text == "Ein schönes Café \ufffd"


def test_text_is_normalised_for_searching():
    data = "cafe\u0301\r\no\ufb03ce\rhy\xadphen \x1b[32mgreen\x1b[0m\0\0\0\0padded".encode()
    assert extract_text(data, b"a").text == "café\noffice\nhyphen green padded"


def test_an_empty_file_is_done_with_no_text():
    assert extract_text(b"", b"a") == ("done", "", None)


@pytest.mark.parametrize(
    "data",
    [
        b"\0" * 4096,
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(13),
        gzip.compress(b"words " * 100, mtime=0),
        random.Random(0).randbytes(4096),
        struct.pack("<1000h", *range(-500, 500)),
        bytes(range(256)),
    ],
    ids=["zeros", "png", "gzip", "random", "samples", "every byte"],
)
def test_binary_data_is_unsupported_whatever_its_name(data):
    assert extract_text(data, b"notes.txt")[:2] == ("unsupported", "")


def test_a_file_over_the_limit_is_refused_with_the_limit():
    result = extract_text(b"a" * (MAX_BYTES + 1), b"a")
    assert result.state == "unsupported" and "64 MiB" in result.detail
