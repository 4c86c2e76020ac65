import io
import os
import shutil

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.manifests.formats.hashdeep import HashdeepManifest, write_hashdeep
from tests.inventory.manifests.samples import AWKWARD, ORDINARY, digests, listed, records, saved, tool

LINE_BREAKS = [b"end\r", b"new\nline"]
RECORDABLE = [name for name in ORDINARY + AWKWARD if name not in LINE_BREAKS]
HEADER = "%%%% HASHDEEP-1.0\n%%%% size,md5,filename\n"


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize(
    ("cwd", "args"),
    [("my photos", ["."]), ("my photos", ["-l", "."]), (".", ["my photos"]), (".", ["-l", "my photos/"]), ("/", None)],
)
def test_we_read_hashdeep_wherever_it_ran_and_wherever_the_folder_is_now(folder_of, tmp_path, cwd, args, copied):
    folder, names = folder_of(RECORDABLE, at="my photos")
    path = saved(tmp_path, tool("hashdeep", "-r", *(args or [folder]), cwd=tmp_path / cwd))
    if copied:
        folder = shutil.move(folder, tmp_path / "copy")
    manifest = read_manifest(path)
    assert (type(manifest), manifest.algorithms) == (HashdeepManifest, ("sha256",))
    assert listed(path, folder) == digests(names)
    assert all(entry.size == len(entry.path) for entry in manifest.entries_under(folder))


def test_absolute_paths_come_back_as_written(folder_of, tmp_path):
    folder, _ = folder_of([b"a"])
    [entry] = read_manifest(saved(tmp_path, tool("hashdeep", "-r", ".", cwd=folder))).entries()
    assert entry.path == os.fsencode(folder / "a")


def test_files_that_moved_up_a_level_in_a_copy_keep_their_listed_paths(folder_of, tmp_path):
    folder, _ = folder_of([b"sub/a"])
    path = saved(tmp_path, tool("hashdeep", "-r", ".", cwd=folder))
    assert list(listed(path, shutil.move(folder / "sub", tmp_path / "copy"))) == [b"sub/a"]


def test_a_file_made_on_windows_is_read(folder_of, tmp_path):
    folder, _ = folder_of([b"sub/a"])
    text = f"{HEADER}## Invoked from: D:\\\n## D:\\> hashdeep -r D:\\pics\n##\n1,{'A' * 32},D:\\pics\\sub\\a\n"
    assert listed(saved(tmp_path, text.replace("\n", "\r\n").encode("utf-16")), folder) == {b"sub/a": b"\xaa" * 16}


def test_hashes_that_we_cannot_compute_are_skipped_or_refused(folder_of, tmp_path):
    folder, names = folder_of([b"a"])
    path = saved(tmp_path, tool("hashdeep", "-c", "md5,sha1,whirlpool", "-r", ".", cwd=folder))
    assert listed(path, folder) == digests(names, "sha1")
    with pytest.raises(InvalidInput, match="line 2: names no hash that can be checked"):
        read_manifest(saved(tmp_path, tool("hashdeep", "-c", "tiger", "-r", ".", cwd=folder)))


@pytest.mark.parametrize(
    "line", ["rest of a name", f"x,{'a' * 32},b", "1,abc,b", f"1,{'a' * 32},../b", f"1,{'a' * 32},/b"]
)
def test_a_bad_line_or_a_path_outside_the_folder_is_named_by_its_number(tmp_path, line):
    with pytest.raises(InvalidInput, match="line 4: "):
        listed(saved(tmp_path, f"{HEADER}1,{'a' * 32},a\n{line}\n".encode()), tmp_path)


def test_hashdeep_audits_our_export_and_names_with_line_breaks_are_reported(folder_of, tmp_path):
    folder, names = folder_of(RECORDABLE)
    out = io.BytesIO()
    assert write_hashdeep(records(names + LINE_BREAKS), out, "sha256") == LINE_BREAKS
    path = saved(tmp_path, out.getvalue())
    assert b"Audit passed" in tool("hashdeep", "-a", "-k", path, "-l", "-r", ".", cwd=folder)
    assert listed(path, folder) == digests(names)


def test_blake3_is_refused_before_anything_is_written():
    out = io.BytesIO()
    with pytest.raises(InvalidInput, match="hashdeep has no blake3"):
        write_hashdeep([], out, "blake3")
    assert out.getvalue() == b""


def test_a_folder_that_begins_with_two_slashes_is_read(folder_of, tmp_path):
    folder, _ = folder_of([b"a"])
    text = f"{HEADER}## Invoked from: //server/share\n## $ hashdeep -l -r .\n1,{'a' * 32},./a\n"
    assert list(listed(saved(tmp_path, text.encode()), folder)) == [b"a"]
