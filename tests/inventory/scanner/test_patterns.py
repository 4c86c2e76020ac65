import os
import random
import re
import subprocess

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.inventory.scanner.patterns import Patterns, read_pattern_file
from tests.support import require_program

FILE = "# scratch files\n*.tmp\n\n  \nbuild/\n!keep.tmp\ncafé\n\\#notes  \nspace\\ \n"
PATTERNS = ["*.tmp", "build/", "!keep.tmp", "café", "\\#notes", "space\\ "]


def written(tmp_path, data):
    (tmp_path / "rules").write_bytes(data)
    return tmp_path / "rules"


@pytest.mark.parametrize(
    ("lines", "path", "is_directory", "excluded"),
    [
        (["*.tmp"], b"a/b.tmp", False, True),
        (["*.tmp", "!keep.tmp"], b"a/keep.tmp", False, False),
        (["!keep.tmp", "*.tmp"], b"a/keep.tmp", False, True),
        (["build/"], b"a/build", True, True),
        (["build/"], b"a/build", False, False),
        (["/build"], b"a/build", True, False),
        (["./build"], b"build", True, True),
        (["./build"], b"a/build", True, False),
        (["a/**"], b"a", True, False),
        (["a/**"], b"a/b/c", False, True),
        (["a/**/z"], b"a/z", False, True),
        (["a/*"], b"a/new\nline", False, True),
        (["a?"], b"a\n", False, True),
        (["[a]"], b"a\n", False, False),
        (["caf\udce9"], b"caf\xe9", False, True),
    ],
)
def test_a_pattern_means_what_it_does_in_gitignore(lines, path, is_directory, excluded):
    assert Patterns(lines).excludes(path, is_directory) is excluded


def test_patterns_are_falsy_only_when_there_is_no_rule():
    assert not Patterns([]) and not Patterns(["", "# comment"])
    assert Patterns(["build/"])


def test_many_stars_do_not_make_matching_exponential():
    # With plain backtracking, either of these would outlast any run of the suite.
    assert not Patterns(["*a" * 60 + "*b"]).excludes(b"a" * 255, False)
    assert not Patterns(["**/*a*/" * 40 + "b"]).excludes(b"aaa/" * 500 + b"c", False)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_pattern_file_reads_the_same_however_it_was_saved(tmp_path, encoding, mark, ending):
    assert read_pattern_file(written(tmp_path, (mark + FILE.replace("\n", ending)).encode(encoding))) == PATTERNS


def test_mixed_line_endings_end_lines_but_the_mac_icon_file_can_be_named(tmp_path):
    lines = read_pattern_file(written(tmp_path, b"a\rb\r\nIcon\r\r\nIcon[\r]\nc"))
    assert lines == ["a", "b", "Icon\r", "Icon[\r]", "c"]


@pytest.mark.parametrize(
    "line", [b"a[bc", b"build\\", b"!", b"/", b"../x", b"a//b", b"[[:vowel:]]", b"caf\xe9", b"a\0"]
)
def test_an_invalid_line_is_named_by_its_number(tmp_path, line):
    with pytest.raises(InvalidInput, match="rules, line 3: "):
        read_pattern_file(written(tmp_path, b"# r\xe8gles, in Latin-1\r\n*.tmp\r\n" + line + b"\r\n"))


def test_an_invalid_pattern_given_directly_is_quoted():
    with pytest.raises(InvalidInput, match=r"'a\[b' has a \[ that is never closed"):
        Patterns(["a[b"])


def test_a_missing_or_huge_pattern_file_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="cannot read"):
        read_pattern_file(tmp_path / "missing")
    with pytest.raises(InvalidInput, match="limit of 4 MiB"):
        read_pattern_file(written(tmp_path, b"a\n" * 2**22))


NAMES = ["a", "b", "ab", "ba", "a.c", "a b", "a ", "!a", "#a", "[a]", "*", "a\\", "-", "]", "1", "a\nb", "ж"]
TOKENS = [
    *["a", "b", "ab", "a.c", ".c", "1", "-", "]", "ж", " ", "!", "#", "/", "/", "/", "*", "*", "*", "?", "**", "***"],
    *["**/", "/**", "/**/", "[ab]", "[!a]", "[^b]", "[a-c]", "[]a]", "[a-]", "[b-a]", "[\\]]", "[a/]", "[+-b]", "["],
    *["[[:alpha:]]", "[![:digit:]]", "[[:punct:][:space:]]", "[[:a]", "\\*", "\\ ", "\\!", "\\#", "\\[", "\\\\", "\\"],
]
# Here git departs from its manual, and its releases differ: after a literal prefix, "a**/" crosses folders.
GIT_QUIRK = re.compile(r"[^/*]\*\*+(/|\\| *$)|\*\*\\/")


def random_tree(rng, folder, depth):
    for name in rng.sample(NAMES[:4], 3) + rng.sample(NAMES[4:], 3):
        if depth and rng.random() < 0.5:
            (folder / name).mkdir()
            random_tree(rng, folder / name, depth - 1)
        else:
            (folder / name).touch()


def makes_sense(line):
    try:
        Patterns([line])
    except InvalidInput:
        return False
    return True


@pytest.mark.parametrize("seed", range(4))
def test_patterns_agree_with_git_check_ignore(tmp_path, seed):
    require_program("git")
    rng = random.Random(seed)
    random_tree(rng, tmp_path, 3)
    entries = {os.fsencode(path.relative_to(tmp_path)): path.is_dir() for path in sorted(tmp_path.rglob("*"))}
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-C", tmp_path, "-c", "core.ignoreCase=false"]
    subprocess.run([*git, "init", "-q", "--template="], env=env, check=True)
    rounds_with_matches = 0
    for _ in range(120):
        lines = [
            rng.choice(["", "", "!"]) + "".join(rng.choices(TOKENS, k=rng.randint(1, 4)))
            for _ in range(rng.randint(1, 6))
        ]
        lines = [line for line in lines if not GIT_QUIRK.search(line)]
        (tmp_path / ".gitignore").write_bytes("\n".join(lines).encode() + b"\n")
        asked = b"".join(b"./" + path + b"\0" for path in entries)
        answer = subprocess.run([*git, "check-ignore", "-z", "--stdin"], input=asked, env=env, capture_output=True)
        assert answer.returncode in (0, 1), answer.stderr
        # Git sees the lines that we refuse too, which shows that they could have matched nothing.
        patterns = Patterns(filter(makes_sense, lines))
        ours = set()
        for path, is_directory in entries.items():
            if os.path.dirname(path) in ours or patterns.excludes(path, is_directory):
                ours.add(path)
        assert ours == {path[2:] for path in answer.stdout.split(b"\0") if path}, lines
        rounds_with_matches += bool(ours)
    assert rounds_with_matches > 20


def test_a_fuzzed_pattern_file_is_read_or_refused_by_line(tmp_path):
    rng = random.Random(0)
    pieces = [token.encode() for token in TOKENS] + [b"\n"] * 8 + [b"\r", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"[:"]
    outcomes = set()
    for _ in range(1500):
        data = b"".join(rng.choices(pieces, k=rng.randint(0, 12)))
        try:
            lines = read_pattern_file(written(tmp_path, data))
        except InvalidInput as error:
            assert re.search(r"line \d+: ", error.message), data
            outcomes.add("refused")
        else:
            outcomes.add(Patterns(lines).excludes(b"a/ab", True))
    assert outcomes == {"refused", True, False}
