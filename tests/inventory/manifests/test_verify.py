"""What `verify --manifest` reports, from the command line."""

import hashlib
import shutil

import pytest

from tests.inventory.folders import differences, write

FILES = {"a.txt": "alpha", "=sum": "beta", "sub/100% café": "gamma"}


def sums(path, algorithm, files=FILES):
    lines = (f"{hashlib.new(algorithm, text.encode()).hexdigest()}  {name}\n" for name, text in files.items())
    path.write_text("".join(lines))
    return path


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_folder_is_verified_against_its_own_export(env, format):
    root, manifest = write(env.root, FILES), env.root.with_name("export")
    (root / "link").symlink_to("a.txt")
    env.json("scan", root)
    env.run("export", root, "--format", format, "--output", manifest)
    assert differences(env.json("verify", root, "--manifest", manifest)) == {}
    write(root, {"=sum": "betA"})
    assert differences(env.json("verify", root, "--manifest", manifest, code=1)) == {"changed": ["=sum"]}


def test_an_sfv_file_finds_the_damaged_file(env):
    root = write(env.root, {"a": "a", "sub/b": "B", "list.sfv": "a E8B7BE43\r\nsub\\b 71BEEFF9\r\n"})
    assert differences(env.json("verify", root, "--manifest", root / "list.sfv", code=1)) == {"changed": ["sub/b"]}


def test_an_untagged_hash_is_found_by_trying_or_is_given(env):
    root, manifest = write(env.root, FILES), env.root.with_name("checksums.txt")
    assert differences(env.json("verify", root, "--manifest", sums(manifest, "sha3_256"))) == {}
    manifest.write_text("".join(f"{'ab' * 32}  {name}\n" for name in FILES))
    assert len(env.json("verify", root, "--manifest", manifest, "--hash", "sha256", code=1)["changed"]) == 3


def test_the_damaged_file_of_a_one_line_manifest_is_changed(env):
    root, manifest = write(env.root, {"a": "alphA"}), sums(env.root.with_name("sums"), "sha256", {"a": "alpha"})
    assert differences(env.json("verify", root, "--manifest", manifest, code=1)) == {"changed": ["a"]}


def test_an_exported_bag_is_valid_until_its_metadata_is_edited(env):
    root, bag = write(env.root, FILES), env.root.with_name("bag")
    env.json("scan", root)
    env.run("export", root, "--format", "bagit", "--output", bag)
    shutil.copytree(root, bag / "data")
    assert not env.json("verify", bag, "--manifest", bag).get("invalid")
    with (bag / "bag-info.txt").open("a") as info:
        info.write("Rights: open\n")
    reasons = env.json("verify", bag, "--manifest", bag, code=1)["invalid"]
    assert reasons == ["'bag-info.txt' does not match its hash in tagmanifest-sha256.txt."]
    env.run("verify", bag / "data", "--manifest", bag)
