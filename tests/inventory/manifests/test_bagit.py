import shutil

import bagit
import blake3
import pytest

from orchestrator.errors import InvalidInput, Refused
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.manifests.formats.bagit import BagManifest, write_bagit
from tests.inventory.manifests.samples import ORDINARY, digests, listed, records

NAMES = [*ORDINARY, b"new\nline", b"mid\rdle", b"back\\slash"]


@pytest.mark.parametrize(
    ("given", "algorithm"),
    [(".", "sha512"), ("bagit.txt", "sha512"), ("tagmanifest-md5.txt", "sha512"), ("manifest-md5.txt", "md5")],
)
def test_we_read_the_bagit_package_s_bags_by_folder_or_tag_file(folder_of, given, algorithm):
    bag, names = folder_of([*NAMES, b"50%25"])
    bagit.make_bag(str(bag), checksums=["md5", "sha512"])
    manifest = read_manifest(bag / given)
    assert (type(manifest), manifest.algorithms) == (BagManifest, (algorithm,))
    assert listed(bag / given, bag / "data") == digests(names, algorithm)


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


def test_the_bagit_package_validates_our_export(folder_of, tmp_path):
    payload, names = folder_of(NAMES)
    assert write_bagit(records(names), tmp_path / "bag", "sha256") == []
    shutil.copytree(payload, tmp_path / "bag/data")
    bagit.Bag(str(tmp_path / "bag")).validate()
    (tmp_path / "bag/data/a.txt").write_bytes(b"A.txt")
    assert not bagit.Bag(str(tmp_path / "bag")).is_valid()


def test_percent_signs_are_encoded_as_the_rfc_says_and_other_bytes_are_reported(tmp_path):
    assert write_bagit(records([b"100%0A\n", b"caf\xe9"]), tmp_path, "sha256") == [b"caf\xe9"]
    assert (tmp_path / "manifest-sha256.txt").read_bytes().endswith(b"  data/100%250A%0A\n")
    assert "Payload-Oxum: 7.1\n" in (tmp_path / "bag-info.txt").read_text()
    assert listed(tmp_path, tmp_path / "data") == digests([b"100%0A\n"])


def test_a_blake3_bag_has_a_blake3_tag_manifest(tmp_path):
    write_bagit(records([b"a"]), tmp_path, "blake3")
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
