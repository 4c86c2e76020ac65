import base64
import codecs
import csv
import io
import json

import pytest

from orchestrator.inventory.manifests.entries import FileRecord
from orchestrator.inventory.manifests.formats.sums import write_sums
from orchestrator.inventory.manifests.formats.tables import write_csv, write_jsonl
from tests.inventory.manifests.samples import AWKWARD, ORDINARY, records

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
