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


def test_untagged_sums_are_blake3_when_the_file_is_named_so(tmp_path):
    assert read_manifest(saved(tmp_path, f"{HEX}  a\n".encode(), "photos.b3")).algorithms == ("blake3",)


def test_hashes_may_be_mixed_and_are_named_strongest_first(tmp_path):
    path = saved(tmp_path, f"MD5 (a) = {HEX[:32]}\nSHA256 (a) = {HEX}\n".encode())
    assert read_manifest(path).algorithms == ("sha256", "md5")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("Checksums for May", "is not a checksum line"),
        (HEX, "is not a checksum line"),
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


def test_absolute_paths_are_mapped_inside_the_folder_and_refused_outside_it(folder_of, tmp_path):
    folder, _ = folder_of([b"a"])
    (tmp_path / "link").symlink_to(folder)
    inside = f"{HEX}  {tmp_path}/link/a\n{HEX}  {folder}/b\n"
    assert listed(saved(tmp_path, inside.encode()), folder) == {b"a": DIGEST, b"b": DIGEST}
    with pytest.raises(InvalidInput, match=r"line 3: .* is outside"):
        listed(saved(tmp_path, f"{inside}{HEX}  {folder}-old/a\n".encode()), folder)


def test_spaces_after_every_line_are_padding_unless_the_files_are_named_so(folder_of, tmp_path):
    path = saved(tmp_path, f"{HEX}  a  \n{HEX}  b \n".encode())
    assert list(listed(path, folder_of([b"a", b"b"])[0])) == [b"a", b"b"]
    assert list(listed(path, folder_of([b"b "], at="odd")[0])) == [b"a  ", b"b "]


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
