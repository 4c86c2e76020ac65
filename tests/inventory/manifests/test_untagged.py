import os

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests import untagged
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.scanner.hasher import constructor
from tests.inventory.manifests.samples import saved


@pytest.fixture
def folder(folder_of):
    return folder_of([b"a", b"bb"])[0]


def sums(folder, algorithm, name="checksums.txt", of=(b"a", b"bb")):
    lines = (b"%s  %s\n" % (constructor(algorithm)(path).digest().hex().encode(), path) for path in of)
    return saved(folder.parent, b"".join(lines), name)


def problems(path, folder, hash=None, **differences):
    root = os.fsencode(folder)
    return read_manifest(path, root, hash).problems(root, differences, lambda: None)


@pytest.mark.parametrize("name", ["checksums.txt", "SHA256SUMS"])
@pytest.mark.parametrize("algorithm", ["sha256", "sha3_256", "sha512_256", "blake2s", "blake3", "blake2b", "sha3_384"])
def test_the_hash_is_the_one_that_an_intact_file_matches(folder, algorithm, name):
    (folder / "a").write_bytes(b"x")
    manifest = read_manifest(sums(folder, algorithm, name), os.fsencode(folder))
    assert manifest.algorithms == (algorithm,)
    assert {entry.algorithm for entry in manifest.entries_under(folder)} == {algorithm}


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        ("photos.b3", "blake3"),
        ("B2SUMS", "blake2b"),
        ("sums.sha3-256", "sha3_256"),
        ("sha512-256.txt", "sha512_256"),
        ("tape-b3.txt", "sha256"),
        ("photos.md5", "sha256"),
    ],
)
def test_with_no_file_to_try_the_manifest_s_name_decides(folder, name, algorithm):
    assert read_manifest(sums(folder, algorithm, name)).algorithms == (algorithm,)


def test_a_given_hash_is_used_without_trying_others(folder):
    path = sums(folder, "sha256", "SHA256SUMS")
    assert read_manifest(path, os.fsencode(folder), "SHA3-256").algorithms == ("sha3_256",)


@pytest.mark.parametrize(
    ("line", "hash", "problem"),
    [
        (f"{'a' * 64}  a", "sha257", "no hash named 'sha257'"),
        (f"{'a' * 64}  a", "md5", "line 1: .* has 64 digits, and a md5 hash has 32"),
        (f"SHA256 (a) = {'a' * 64}", "blake3", "its hash is sha256, not blake3"),
    ],
)
def test_a_given_hash_that_cannot_be_right_is_refused(tmp_path, line, hash, problem):
    with pytest.raises(InvalidInput, match=problem):
        read_manifest(saved(tmp_path, line.encode()), hash=hash)


def test_if_no_file_matches_a_guessed_hash_the_hash_is_doubted_and_not_the_files(folder):
    path = saved(folder.parent, f"{'a' * 64}  a\n{'b' * 64}  bb\n".encode())
    with pytest.raises(InvalidInput, match=r"the hash may be another\. Give --hash"):
        problems(path, folder, changed=2)
    assert problems(path, folder, changed=2, matched=1) == problems(path, folder, changed=2, moved=1) == []
    assert problems(path, folder, "sha256", changed=2) == []
    assert problems(path.rename(path.with_name("SHA256SUMS")), folder, changed=2) == []


def test_a_single_file_that_matches_by_no_hash_is_damaged(folder):
    (folder / "a").write_bytes(b"x")
    assert problems(sums(folder, "sha256", of=[b"a"]), folder, changed=1) == []


def test_a_file_too_large_to_try_beforehand_is_tried_when_nothing_has_matched(folder, monkeypatch):
    monkeypatch.setattr(untagged, "_SAMPLE_BYTES", 1)
    with pytest.raises(InvalidInput, match="Give --hash blake2s"):
        problems(sums(folder, "blake2s", of=[b"bb"]), folder, changed=1)


def test_a_file_outside_the_folder_is_never_tried(folder, tmp_path):
    (folder / "a").rename(tmp_path / "outside")
    (folder / "a").symlink_to(tmp_path / "outside")
    assert read_manifest(sums(folder, "sha3_256", of=[b"a"]), os.fsencode(folder)).algorithms == ("sha256",)
