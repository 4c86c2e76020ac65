import io
import random

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.manifests.formats.bagit.writer import write_bagit
from orchestrator.inventory.manifests.formats.hashdeep import write_hashdeep
from orchestrator.inventory.manifests.formats.sums import write_sums
from orchestrator.inventory.manifests.formats.tables import write_csv, write_jsonl
from orchestrator.inventory.manifests.paths import is_utf8
from orchestrator.inventory.scanner.hasher import constructor
from tests.inventory.manifests.samples import digests, listed, records, saved

HEX = b"ab" * 32
SAMPLES = {
    "sums": b"# note\n" + HEX + b"  a\n\\" + HEX + b" *b\\nc\nSHA256 (d/e) = " + HEX + b"\n",
    "hashdeep": b"%%%% HASHDEEP-1.0\n%%%% size,sha256,filename\n## Invoked from: /p\n## $ x .\n1," + HEX + b",/p/a/b\n",
    "table.csv": b'path,kind,hash,algorithm,path_base64\r\n"a/b",file,' + HEX + b",sha256,YQ==\r\nc,directory,,,\r\n",
    "table.jsonl": b'{"path": "a/b", "hash": "' + HEX + b'", "algorithm": "sha256"}\n',
    "list.sfv": b"; note\na b 0123abcd\nc/d 0123ABCD\n",
    "manifest-sha256.txt": HEX + b"  data/a%25\n" + HEX + b" data/b/c\n",
    "bagit.txt": b"BagIt-Version: 1.0\nTag-File-Character-Encoding: cp1252\n",
}
FRAGMENTS = [b"", b"\0", b"\r", b"\n", b"\\", b"/", b"/../", b",", b" ", b"%", b"%%%% ", b"\xff\xfe", b"\xe9", b"C:\\"]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_manifest_gives_valid_entries_or_a_clear_error(tmp_path, name):
    rng = random.Random(name)
    if name.endswith(".txt"):
        for tag_file in ("bagit.txt", "manifest-sha256.txt"):
            saved(tmp_path, SAMPLES[tag_file], tag_file)
    outcomes = set()
    for _ in range(800):
        data = bytearray(SAMPLES[name])
        if rng.random() < 0.2:
            data = bytearray(data.decode().encode("utf-16"))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 0, 1, 9])] = rng.choice([*FRAGMENTS, rng.randbytes(2)])
        try:
            entries = list(read_manifest(saved(tmp_path, data, name)).entries_under(tmp_path / "root"))
        except InvalidInput as error:
            assert name in error.message or "manifest-sha256.txt" in error.message, data
            assert error.hint and error.message.isprintable(), data
            outcomes.add("refused")
            continue
        outcomes.add("read")
        for entry in entries:
            assert not {b"", b".", b".."} & set(entry.path.split(b"/")) and b"\0" not in entry.path, data
            assert len(entry.digest) == len(constructor(entry.algorithm)().digest()), data
    assert outcomes == {"read", "refused"}


def test_any_name_is_read_back_as_written_or_is_reported(tmp_path):
    rng = random.Random(0)
    pieces = [b"a", b"n", b"0A", b"25", b"*", b"#", b"-", b"\t", b"\n", b"\r", b"\\", b",", b" ", b"%", b"\xe9", b"a/a"]
    for _ in range(150):
        names = sorted({b"".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(3)})
        for writer in (write_sums, write_hashdeep, write_csv, write_jsonl):
            out = io.BytesIO()
            left_out = writer(records(names), out, "sha256")
            assert listed(saved(tmp_path, out.getvalue()), tmp_path) == digests(set(names) - set(left_out)), names
        write_bagit(records(names), tmp_path / "bag", "sha256")
        assert listed(tmp_path / "bag", tmp_path) == digests(filter(is_utf8, names)), names
