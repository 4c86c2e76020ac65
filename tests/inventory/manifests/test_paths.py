import pytest

from orchestrator.errors import InvalidInput
from tests.inventory.manifests.samples import listed, saved

HEX = "ab" * 32
DIGEST = bytes.fromhex(HEX)


def sums(folder, *names):
    return saved(folder, b"".join(b"%s  %s\n" % (HEX.encode(), name) for name in names))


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


@pytest.mark.parametrize(
    "prefix", [b"", b".\\", b"C:\\", b"d:\\Jos\xe9\\photos\\", b"\\\\nas\\share\\", b"\\\\?\\C:\\photos\\"]
)
def test_paths_from_windows_find_their_files_and_name_the_lost_ones(folder_of, tmp_path, prefix):
    folder, _ = folder_of(["sub/café €".encode()])
    path = sums(tmp_path, prefix + b"sub\\caf\xe9 \x80", prefix + b"sub\\lost")
    assert list(listed(path, folder)) == ["sub/café €".encode(), b"sub/lost"]


def test_one_backslash_far_down_a_manifest_is_enough(folder_of, tmp_path):
    path = sums(tmp_path, *(b"%d" % number for number in range(500)), b"sub\\a")
    assert b"sub/a" in listed(path, folder_of([b"sub/a"])[0])


@pytest.mark.parametrize("name", [b"back\\slash", b"C:\\a", b"..\\a", b"caf\xe9"])
def test_a_file_that_really_has_such_a_name_keeps_it(folder_of, tmp_path, name):
    folder, made = folder_of([name, b"back/slash", b"a", "café".encode()])
    if name not in made:
        pytest.skip("This file system refuses the name.")
    assert list(listed(sums(tmp_path, name), folder)) == [name]


@pytest.mark.parametrize(("lost", "kept"), [(b"a\\b", b"a/b"), (b"caf\xe9", "café".encode()), (b"a ", b"a")])
def test_a_lost_file_is_not_taken_for_another_listed_one(folder_of, tmp_path, lost, kept):
    assert list(listed(sums(tmp_path, lost, kept), folder_of([kept])[0])) == [lost, kept]


@pytest.mark.parametrize(
    "names", [[b"C:\\other\\x"], [b"sub\\a", b"..\\a"], [b"..\\a"], [b"C:\\p\\sub\\a", b"C:\\q\\b"]]
)
def test_a_windows_path_outside_the_folder_is_refused(folder_of, tmp_path, names):
    with pytest.raises(InvalidInput, match="is outside"):
        listed(sums(tmp_path, *names), folder_of([b"sub/a"])[0])
