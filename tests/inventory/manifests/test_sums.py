import hashlib
import io
import os
import tracemalloc

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.manifests.formats.sums import SumsManifest, write_sums
from tests.inventory.manifests.samples import digests, listed, records, saved, tool

HEX = hashlib.sha256(b"a").hexdigest()
DIGEST = bytes.fromhex(HEX)


@pytest.mark.parametrize("flags", [[], ["--tag"], ["--binary"], ["--zero"]])
@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
def test_we_read_what_the_gnu_tools_write(folder_of, tmp_path, algorithm, flags):
    folder, names = folder_of()
    path = saved(tmp_path, tool(f"{algorithm}sum", *flags, *[b"./" + name for name in names], cwd=folder))
    assert (type(read_manifest(path)), read_manifest(path).algorithms) == (SumsManifest, (algorithm,))
    assert listed(path, folder) == digests(names, algorithm)


def test_our_sums_are_byte_for_byte_those_of_sha256sum_and_pass_its_check(folder_of, tmp_path):
    folder, names = folder_of()
    out = io.BytesIO()
    assert write_sums(records(names), out, "sha256") == []
    assert out.getvalue() == tool("sha256sum", "--", *[b"./-" if name == b"-" else name for name in names], cwd=folder)
    path = saved(tmp_path, out.getvalue())
    assert tool("sha256sum", "--strict", "-c", path, cwd=folder).count(b": OK\n") == len(names)
    assert listed(path, folder) == digests(names)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, encoding, mark, ending):
    text = ending.join([mark + "# made today", "", f"{HEX.upper()} *./café", "; note", f"{HEX}  b//c", ""])
    entries = read_manifest(saved(tmp_path, text.encode(encoding))).entries()
    assert list(entries) == [("café".encode(), "sha256", DIGEST, None, 3), (b"b/c", "sha256", DIGEST, None, 5)]


@pytest.mark.parametrize(
    ("line", "path", "algorithm"),
    [
        (f"{HEX} a b", b"a b", "sha256"),
        (f"{HEX}\ta", b"a", "sha256"),
        (f"{HEX} *.\\sub\\new.txt\r\n", b"sub/new.txt", "sha256"),
        (f"{HEX}  back\\slash\n", b"back\\slash", "sha256"),
        (f"\\{HEX}  back\\\\slash\r\n", b"back\\slash", "sha256"),
        (f"SHA2-256(a)= {HEX}", b"a", "sha256"),
        (f"SHA512/256 (a) = {HEX}", b"a", "sha512_256"),
        (f"SHA3-256 (a) = {HEX}", b"a", "sha3_256"),
        (f"BLAKE3 (a) = {HEX}", b"a", "blake3"),
        (f"BLAKE2S-256(a)= {HEX}", b"a", "blake2s"),
        (f"{HEX},a,b", b"a,b", "sha256"),
        (f"  12345678  {HEX}  a", b"a", "sha256"),
        (f"{HEX}  report 20240101", b"report 20240101", "sha256"),
        (
            f"SHA256 hash of file a:\r\n{HEX}\r\nCertUtil: -hashfile command completed successfully.\r\n",
            b"file a",
            "sha256",
        ),
        (f"SHA256 hash of file sub\\a:\r\n{DIGEST.hex(' ')}\r\n", b"sub/a", "sha256"),
        (
            f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{HEX}  a\n"
            "-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n",
            b"a",
            "sha256",
        ),
    ],
)
def test_the_spellings_of_other_tools_are_read(tmp_path, line, path, algorithm):
    [entry] = read_manifest(saved(tmp_path, line.encode())).entries()
    assert entry[:3] == (path, algorithm, DIGEST)


@pytest.mark.parametrize("text", [HEX, f"{HEX.upper()}\r\n\r\n", f"{HEX}  -\n"])
def test_a_bare_hash_is_that_of_the_file_that_the_manifest_is_named_for(tmp_path, text):
    assert listed(saved(tmp_path, text.encode(), "disk.iso.sha256"), tmp_path) == {b"disk.iso": DIGEST}


@pytest.mark.parametrize(
    "text",
    [
        "; made by cksfv\r\n;\r\n#1 track.mp3 E8B7BE43\r\nsub\\b  71beeff9\r\n",
        "e8b7be43  #1 track.mp3\n71beeff9  sub/b\n",
        "CRC32 (#1 track.mp3) = e8b7be43\nCRC32 (sub/b) = 71beeff9\n",
    ],
)
def test_crcs_are_read_as_sfv_and_as_sums(folder_of, tmp_path, text):
    folder, _ = folder_of([b"#1 track.mp3", b"sub/b"])
    path = saved(tmp_path, text.encode())
    assert read_manifest(path).algorithms == ("crc32",)
    assert listed(path, folder) == {b"#1 track.mp3": b"\xe8\xb7\xbe\x43", b"sub/b": b"\x71\xbe\xef\xf9"}


def test_a_bad_line_of_an_sfv_file_is_reported_with_its_number(tmp_path):
    with pytest.raises(InvalidInput, match="line 2: 'b E8B7' is not a checksum line"):
        read_manifest(saved(tmp_path, b"a E8B7BE43\nb E8B7"))


def test_hashes_may_be_mixed_and_are_named_strongest_first(tmp_path):
    path = saved(tmp_path, f"MD5 (a) = {HEX[:32]}\nSHA256 (a) = {HEX}\n".encode())
    assert read_manifest(path).algorithms == ("sha256", "md5")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("Checksums for May", "is not a checksum line"),
        (HEX, "is not a checksum line"),
        ("20240101  checked", "is not a checksum line"),
        ("Checked on 20240101", "is not a checksum line"),
        ("\0\0\0\0", "is not a checksum line"),
        (f"{HEX[:-1]}  b", "has 63 digits"),
        (f"MD5 (b) = {HEX}", "is not a md5 hash"),
        (f"TIGER (b) = {HEX}", "is not a known hash"),
        (f"\\{HEX}  b\\q", "unknown escape"),
        (f"{HEX}  b/", "is not the name of a file"),
        (f"{HEX}  b/../../c", "would leave the folder"),
        (f"{HEX}  b\r{HEX}  c", "runs on into the next"),
        ("-----BEGIN PGP SIGNATURE-----", "never ends"),
        pytest.param(f"{HEX}  " + "b" * 2**21, "limit of 1 MiB", id="endless"),
    ],
)
def test_an_invalid_line_is_reported_with_its_number(tmp_path, line, problem):
    with pytest.raises(InvalidInput, match=f"line 2: .*{problem}"):
        read_manifest(saved(tmp_path, f"{HEX}  a\n{line}".encode()))


def test_a_path_that_is_not_a_manifest_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, problem in [
        (tmp_path / "missing", "cannot read"),
        (tmp_path / "pipe", "not a regular file"),
        (tmp_path, "not a BagIt bag"),
        (saved(tmp_path, b"# nothing\n"), "lists no files"),
        (saved(tmp_path, f"{HEX}  a".encode("utf-16")[:-1], "cut"), "not valid utf-16"),
    ]:
        with pytest.raises(InvalidInput, match=problem):
            read_manifest(path)


def test_a_manifest_is_never_held_in_memory(tmp_path):
    path = saved(tmp_path, "".join(f"{HEX}  {number:0400}\r\n" for number in range(10_000)).encode("utf-16"))
    tracemalloc.start()
    try:
        assert all(int(entry.path) == entry.line - 1 for entry in read_manifest(path).entries_under(tmp_path))
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()
