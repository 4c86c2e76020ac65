"""The list of `exec --each`, as people save it."""

import pytest

from orchestrator import InvalidInput
from orchestrator.shell.lines import MAX_BYTES, MAX_LINES, read_lines


@pytest.fixture
def read(tmp_path):
    def read(content, null=False):
        (tmp_path / "list").write_bytes(content)
        return read_lines(str(tmp_path / "list"), null)

    return read


@pytest.mark.parametrize("text", ["é a\nb\n", "é a\r\nb\r\n", "é a\rb", "\ufeffé a\nb", "\né a\n\n \t\nb\n\n"])
def test_line_ends_a_byte_order_mark_and_blank_lines_change_nothing(read, text):
    assert read(text.encode()) == ["é a", "b"]


def test_only_a_line_break_ends_a_line_and_spaces_are_kept(read):
    assert read(" a\u2028b\x0c \n".encode()) == [" a\u2028b\x0c "]


@pytest.mark.parametrize(
    ("content", "null", "cause"),
    [
        ("a\r\nb".encode("utf-16"), False, "is in UTF-16"),
        ("a\r\nb".encode("utf-16"), True, "is in UTF-16"),
        (b"a\0b\0", False, "add -0"),
        (b"a\nb\n", True, "Leave out -0"),
    ],
)
def test_a_list_that_would_be_split_wrongly_is_refused_with_the_cause(read, content, null, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content, null)


def test_a_list_is_refused_just_past_its_limits(read):
    assert len(read(b"a\n" * MAX_LINES)) == MAX_LINES
    with pytest.raises(InvalidInput, match="more than 100,000 lines"):
        read(b"a\n" * (MAX_LINES + 1))
    with pytest.raises(InvalidInput, match="more than 32 MiB"):
        read(b"a" * (MAX_BYTES + 1))
