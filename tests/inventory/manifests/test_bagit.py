import shutil

import bagit
import blake3
import pytest

from orchestrator.errors import InvalidInput, Refused
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.manifests.formats.bagit.writer import write_bagit
from tests.inventory.manifests.samples import ORDINARY, digests, listed, reasons, records

NAMES = [*ORDINARY, b"new\nline", b"mid\rdle", b"back\\slash"]


@pytest.mark.parametrize("given", [".", "bagit.txt", "tagmanifest-md5.txt", "manifest-md5.txt"])
def test_we_read_the_bagit_package_s_bags_by_folder_or_tag_file(folder_of, given):
    bag, names = folder_of([*NAMES, b"50%25"])
    bagit.make_bag(str(bag), checksums=["md5", "sha512"])
    algorithms = ("md5",) if given == "manifest-md5.txt" else ("sha512", "md5")
    manifest = read_manifest(bag / given)
    assert manifest.algorithms == algorithms
    found = {(entry.path, entry.digest) for entry in manifest.entries_under(bag / "data")}
    assert found == {pair for algorithm in algorithms for pair in digests(names, algorithm).items()}
    assert reasons(bag) == []


@pytest.mark.parametrize("nested", [False, True])
def test_the_folder_verified_may_be_the_bag_or_the_payload_or_a_copy_of_either(folder_of, tmp_path, nested):
    bag, _ = folder_of([b"data/a"])
    for _ in range(1 + nested):
        bagit.make_bag(str(bag), checksums=["sha256"])
    copy = shutil.copytree(bag, tmp_path / "copy")
    manifest = read_manifest(bag)
    for root, scope in [(bag, b"data/"), (copy, b"data/"), (bag / "data", b""), (copy / "data", b"")]:
        assert manifest.scope(root) == scope
        payload = {str(path.relative_to(root)).encode() for path in root.rglob("*") if path.is_file()}
        assert set(listed(bag, root)) == {path for path in payload if path.startswith(scope)}


@pytest.fixture
def exported(folder_of, tmp_path):
    """Exports a folder of these names as a whole bag. Returns the bag, and the obstacles that the export named."""

    def export(names):
        payload, names = folder_of(names, at="bag/data")
        payload.mkdir(parents=True, exist_ok=True)
        return payload.parent, write_bagit(records(names), payload.parent, "sha256")

    return export


def accepted_by_bagit_py(bag):
    try:
        return bagit.Bag(str(bag)).is_valid()
    except bagit.BagError:
        return False


@pytest.mark.parametrize(
    "names", [NAMES, [], [b"100%", b"a%20b%25", b"%\n"], [b"end\n", b"a\r\nb\r\nc"], ["cafe\u0301".encode(), b"a /b"]]
)
def test_bagit_py_and_our_own_validation_accept_our_export(exported, names):
    bag, obstacles = exported(names)
    assert (obstacles, accepted_by_bagit_py(bag), reasons(bag)) == ({}, True, [])
    assert listed(bag, bag / "data") == digests(names)


@pytest.mark.parametrize("name", ["trail ", "trail\xa0", "a\u2028b", "a\fb", "a\nb\nc\nd", "100%0A"])
def test_a_name_that_bagit_py_misreads_is_listed_as_the_rfc_says_and_reported(exported, name):
    bag, obstacles = exported([b"plain", name.encode()])
    assert (list(obstacles), accepted_by_bagit_py(bag), reasons(bag)) == ([name.encode()], False, [])
    assert listed(bag, bag / "data") == digests([b"plain", name.encode()])


def test_names_that_differ_only_in_normal_form_are_reported(tmp_path):
    obstacles = write_bagit(records(["cafe\u0301".encode(), "caf\xe9".encode()]), tmp_path, "sha256")
    assert list(obstacles) == ["caf\xe9".encode()]


def test_percent_signs_are_encoded_as_the_rfc_says_and_other_bytes_are_left_out(tmp_path):
    obstacles = write_bagit(records([b"100%0A\n", b"caf\xe9"]), tmp_path, "sha256")
    assert "not UTF-8" in obstacles[b"caf\xe9"]
    assert (tmp_path / "manifest-sha256.txt").read_bytes().endswith(b"  data/100%250A%0A\n")
    assert "Payload-Oxum: 7.1\n" in (tmp_path / "bag-info.txt").read_text()
    assert listed(tmp_path, tmp_path / "data") == digests([b"100%0A\n"])


def test_a_blake3_bag_has_a_blake3_tag_manifest(tmp_path):
    assert "no BLAKE3" in write_bagit(records([b"a"]), tmp_path, "blake3")[b"."]
    expected = blake3.blake3((tmp_path / "manifest-blake3.txt").read_bytes()).hexdigest()
    assert f"{expected}  manifest-blake3.txt\n" in (tmp_path / "tagmanifest-blake3.txt").read_text()
    assert read_manifest(tmp_path).algorithms == ("blake3",)


def test_an_export_replaces_an_earlier_one_only_when_it_is_complete(tmp_path):
    def cut_short():
        yield from records([b"c"])
        raise KeyboardInterrupt

    write_bagit(records([b"a"]), tmp_path, "sha256")
    write_bagit(records([b"b"]), tmp_path, "sha256")
    with pytest.raises(KeyboardInterrupt):
        write_bagit(cut_short(), tmp_path, "sha256")
    assert listed(tmp_path, tmp_path / "data") == digests([b"b"])
    assert len(list(tmp_path.iterdir())) == 4


def test_an_export_leaves_someone_else_s_bag_alone(folder_of):
    bag, _ = folder_of([b"a"])
    bagit.make_bag(str(bag), checksums=["sha256"])
    with pytest.raises(Refused, match="another bag"):
        write_bagit(records([b"b"]), bag, "sha256")
    bagit.Bag(str(bag)).validate()


def test_the_encoding_that_a_bag_declares_is_used(tmp_path):
    (tmp_path / "bagit.txt").write_bytes(b"BagIt-Version: 0.97\r\nTag-File-Character-Encoding: ISO-8859-1\r\n")
    (tmp_path / "manifest-md5.txt").write_bytes(b"0" * 32 + b" data/caf\xe9\r\n")
    assert list(listed(tmp_path, tmp_path / "data")) == ["café".encode()]


@pytest.mark.parametrize("path", ["data/../../a", "/data/a", "~/a", "bagit.txt"])
def test_a_path_outside_the_payload_is_refused_by_line(tmp_path, path):
    (tmp_path / "manifest-md5.txt").write_text(f"{'0' * 32} data/a\n{'0' * 32} {path}\n")
    with pytest.raises(InvalidInput, match=r"line 2: .* would leave"):
        read_manifest(tmp_path)
