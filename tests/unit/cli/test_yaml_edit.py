import pytest

from magic_context.errors import UserError
from magic_context_adapters.pi import yaml_edit


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\ntheme: dark # why\n",
        "compaction:   # note\n    enabled: true\nother: [1]\n",
        "compaction:\r\n  dropUseless: true # keep\r\n  x: 1\r\n",
        "compaction: {enabled: false}\n",
        '{"disabledProviders": ["a"]}',
        '{\n  "compaction": {\n    "enabled": true\n  }\n}\n',
        "{}",
    ],
)
def test_setting_and_restoring_leaves_the_file_as_it_was(text):
    before, edited = yaml_edit.parse(text, "f"), text
    for key in ("supersedeReads", "dropUseless"):
        edited = yaml_edit.put(edited, "compaction", key, False, "f")
    off = before.get("compaction", {}) | {"supersedeReads": False, "dropUseless": False}
    assert yaml_edit.parse(edited, "f") == before | {"compaction": off}
    assert edited.count("#") == text.count("#")
    for key in ("supersedeReads", "dropUseless"):
        edited = yaml_edit.put(edited, "compaction", key, yaml_edit.value_of(before, "compaction", key), "f")
    assert edited == text


@pytest.mark.parametrize("text", ["compaction:", "compaction: null\na: 1", "a: 1"])
def test_an_empty_section_is_filled(text):
    assert yaml_edit.parse(yaml_edit.put(text, "compaction", "x", False, "f"), "f")["compaction"] == {"x": False}


@pytest.mark.parametrize(
    ("text", "message"), [("a: [1\nb: 2", "f:2:2"), ("base: &b {y: 1}\ncompaction: *b\n", "Set compaction.x to false")]
)
def test_what_cannot_be_edited_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        yaml_edit.put(text, "compaction", "x", False, "f")
