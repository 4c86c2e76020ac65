"""What `forget` deletes, and what `prune` leaves."""

from tests.inventory.folders import digest, stored_hashes, write

FILES = {"a.txt": "alpha", "sub/b b.txt": "beta", "sub/café": "gamma", "gone": "delta", "old name": "epsilon"}


def test_forget_drops_old_revisions_or_everything(any_env):
    root = any_env.root
    for word in ("first", "second", "third"):
        any_env.json("scan", write(root, {"changes": word, "stays": "kept"}), "--interpret", "text")
    other = write(root.with_name("other"), {"copy": "kept"})
    any_env.json("scan", other)
    before = stored_hashes(any_env.site, root, 2)

    def rows(*tables):
        with any_env.ledger.read() as tx:
            return [tx.value(f"SELECT COUNT(*) FROM inventory_{table}") for table in tables]

    assert "at least one" in any_env.refusal("forget", root, "--keep", "0")
    assert any_env.json("forget", root, "--keep", "2")["revisions"] == [1]
    assert "no revision 1" in any_env.refusal("files", root, "--revision", "1")
    assert stored_hashes(any_env.site, root, 2) == before
    assert rows("entries", "texts", "scans") == [4, 3, 3]
    assert any_env.json("scan", root)["revision"] == 4
    any_env.json("forget", root)
    assert rows("entries", "texts", "passages", "scans", "revisions", "differences") == [1, 1, 1, 1, 1, 0]
    assert [hit["path"] for hit in any_env.json("search", other, "kept")] == ["copy"]
    again = any_env.json("scan", root)
    assert (again["revision"], again["digest"]) == (1, digest(root))


def test_prune_leaves_revisions_and_a_failed_scans_run(env, monkeypatch):
    from orchestrator.inventory import steps

    root = write(env.root, FILES)
    env.json("scan", root)
    with monkeypatch.context() as patch:
        patch.setattr(steps, "seal", lambda *args, **kwargs: 1 / 0)
        failed = env.json("scan", root, code=1)
    env.site.cli("prune", "--older-than", "0s")
    assert [run.id for run in env.app.runs()] == [failed["run"]]
    resumed = env.json("scan", root)
    assert (resumed["revision"], resumed["resumed_from"]) == (2, failed["checkpoint"])
