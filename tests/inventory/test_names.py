import base64
import json

from orchestrator.inventory.names import normalised, path_fields
from orchestrator.wording import shown


def test_a_utf8_name_is_shown_exactly_and_needs_no_base64():
    assert path_fields("a\nb/caf\u00e9\\".encode()) == {"path": "a\nb/caf\u00e9\\"}


def test_a_name_that_is_not_utf8_is_escaped_with_its_bytes_beside_it():
    name = b"caf\xe9/\xed\xa0\x80"
    fields = json.loads(json.dumps(path_fields(name), ensure_ascii=False).encode())
    assert fields["path"] == shown(name) == r"caf\xe9/\xed\xa0\x80"
    assert base64.b64decode(fields["path_base64"]) == name


def test_a_name_from_a_mac_normalises_to_the_composed_form_and_keeps_odd_bytes():
    assert normalised("cafe\u0301".encode() + b"\xff") == "caf\u00e9".encode() + b"\xff"


def test_names_that_only_look_alike_stay_apart():
    assert normalised("\ufb01le".encode()) != normalised(b"file")
