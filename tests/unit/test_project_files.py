import random

import pytest

from magic_context.base import project_files
from magic_context.errors import UserError


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("", "utf-8"),
        ("| §12§ | ~~gone~~ | 3 × 4 |\n", "utf-8"),
        ("x = 1\n" * 50_000 + "# café\n", "utf-8"),
        ("Größe der Übersicht ändern\n", "utf-16"),
        ("Größe der Übersicht ändern\n", "cp1252"),
        ("# 日本語のコメントです。\n", "shift_jis"),
    ],
    ids=range(6),
)
def test_a_file_is_read_as_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "a").write_text(text, encoding)
    assert project_files.text(str(tmp_path), "a") == text


def test_a_picture_is_not_text(tmp_path):
    (tmp_path / "a").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(2000))
    with pytest.raises(UserError, match="not a text file"):
        project_files.text(str(tmp_path), "a")
