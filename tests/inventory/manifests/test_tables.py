import base64
import codecs
import csv
import io
import json

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import FileRecord
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.manifests.formats.sums import write_sums
from orchestrator.inventory.manifests.formats.tables import write_csv, write_jsonl
from tests.inventory.manifests.samples import AWKWARD, ORDINARY, digests, listed, records, saved

MIXED = [
    FileRecord(b"a", "file", 3, b"\xab" * 32, 86_400 * 10**9 + 5, "done"),
    FileRecord(b"sub", "directory", None, None, 2**70, None),
    FileRecord(b"unread", "file", 1, None, None, None),
]


def output(writer, rows):
    out = io.BytesIO()
    assert writer(iter(rows), out, "sha256") == []
    return out.getvalue()


def table(rows):
    data = output(write_csv, rows)
    assert data.startswith(codecs.BOM_UTF8)
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_csv_has_a_row_for_every_kind_of_entry():
    assert [list(row.values()) for row in table(MIXED)] == [
        ["a", "file", "3", "ab" * 32, "sha256", "1970-01-02T00:00:00Z", "done", ""],
        ["sub", "directory", "", "", "", "", "", ""],
        ["unread", "file", "1", "", "", "", "", ""],
    ]


@pytest.mark.parametrize(
    "name", ["=cmd()", "+1", "-n", "@a", " =1", "\t=1", "\r=1", "\uff1d1", "007", "1-2", "1e5", "'a"]
)
def test_a_name_that_a_spreadsheet_would_run_or_change_is_marked_as_text(name):
    [row] = table(records([name.encode()]))
    assert row["path"] == "'" + name
    assert base64.b64decode(row["path_base64"]) == name.encode()


def test_every_name_can_be_recovered_from_csv_and_jsonl():
    names = [*ORDINARY, *AWKWARD, b'say "a";=1', b"2024", b"\xf8a"]
    rows = table(records(names))
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    for found in (rows, map(json.loads, output(write_jsonl, records(names)).splitlines())):
        assert [base64.b64decode(row.get("path_base64", "")) or row["path"].encode() for row in found] == names


def test_jsonl_has_the_fields_of_the_files_command_and_exact_times():
    first, second, _ = map(json.loads, output(write_jsonl, MIXED).splitlines())
    assert first == {
        "path": "a",
        "kind": "file",
        "size": 3,
        "hash": "ab" * 32,
        "interpretation": "done",
        "algorithm": "sha256",
        "mtime_ns": 86_400 * 10**9 + 5,
    }
    assert (second["hash"], second["mtime_ns"]) == (None, 2**70)


def test_checksum_formats_list_only_files_that_were_read():
    assert output(write_sums, MIXED) == b"ab" * 32 + b"  a\n"


@pytest.mark.parametrize("writer", [write_csv, write_jsonl])
def test_an_export_is_read_back_as_a_manifest_of_its_files(tmp_path, writer):
    names = [*ORDINARY, *AWKWARD, b"=1", b"'a", b"\xf8a"]
    path = saved(tmp_path, output(writer, records(names) + MIXED[1:]))
    assert listed(path, tmp_path) == digests(names)


@pytest.mark.parametrize("columns", [8, 5])
@pytest.mark.parametrize(
    ("encoding", "delimiter", "above"),
    [("utf-8-sig", ";", "sep=;\r\n"), ("utf-16", "\t", ""), ("cp1252", ",", "Photos, May\r\n\r\n")],
)
def test_an_export_that_a_spreadsheet_saved_again_is_read(folder_of, tmp_path, encoding, delimiter, above, columns):
    folder, names = folder_of([b"=1", b"007", b"'a", b'a;b,"c"', b"two\nlines", "sub/café".encode()])
    rows, text = table(records(names) + MIXED[1:]), io.StringIO()
    cells = [list(rows[0]), *(list(row.values()) for row in rows), [""] * 8]
    csv.writer(text, delimiter=delimiter).writerows(row[:columns] for row in cells)
    assert listed(saved(tmp_path, (above + text.getvalue()).encode(encoding)), folder) == digests(names)


@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
def test_the_csv_of_get_filehash_is_read(folder_of, tmp_path, encoding):
    folder, names = folder_of([b"'-a", b"sub/b"])
    lines = ["#TYPE Microsoft.Powershell.Utility.FileHash", '"Algorithm","Hash","Path"']
    for name, digest in digests(names, "sha1").items():
        lines.append(f'"SHA1","{digest.hex().upper()}","C:/Users/me/Pictures/{name.decode()}"'.replace("/", "\\"))
    assert listed(saved(tmp_path, "\r\n".join(lines).encode(encoding)), folder) == digests(names, "sha1")


def test_of_several_columns_named_for_hashes_the_strongest_is_read(tmp_path):
    path = saved(tmp_path, f"File Name,MD5,SHA3-256\na,{'cd' * 16},{'ab' * 32}\n".encode())
    assert list(read_manifest(path).entries()) == [(b"a", "sha3_256", b"\xab" * 32, None, 2)]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("b,md5,1.23E+31", "is not a md5 hash"),
        ("b,md5,", "has no hash"),
        ("b", "has no hash"),
        (f"b\0,md5,{'a' * 32}", "is not the name of a file"),
        (f"b,tiger,{'a' * 32}", "is not a known hash"),
        (f"b,c,md5,{'a' * 32}", "more cells than the header"),
        (f'"b,md5,{"a" * 32}', "is not valid CSV"),
        (f"../b,md5,{'a' * 32}", "would leave the folder"),
        (f",md5,{'a' * 32}", "is not the name of a file"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(tmp_path, row, problem):
    with pytest.raises(InvalidInput, match=f"line 4: .*{problem}"):
        read_manifest(saved(tmp_path, f'path,algorithm,hash\n"two\nlines",md5,{"a" * 32}\n{row}\n'.encode()))


def test_a_line_that_is_not_a_json_object_is_reported(tmp_path):
    with pytest.raises(InvalidInput, match=r"line 2: .* is not a JSON object"):
        read_manifest(saved(tmp_path, output(write_jsonl, MIXED[:2])[:-9]))
