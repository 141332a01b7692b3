"""The gate in front of a molt: the agent must have written a session journal. Only its structure is checked."""

from pathlib import Path

import yaml

from magic_context import textfile
from magic_context.errors import UserError

MOST_BYTES = 1_000_000
HOW = """Nothing was changed. To pass, write knowledge/session-journal/<entry>/KNOWLEDGE.md inside the project, as:
---
name: <entry>
description: <one line>
type: session-journal
---
<what was done and learned>
Then repeat the molt with that path as session_journal_path."""


def _problem(path: Path, root: Path) -> str:
    if not path.is_relative_to(root):
        return "it is outside the project"
    if path.parts[-4:-2] != ("knowledge", "session-journal") or path.name != "KNOWLEDGE.md":
        return "it is not knowledge/session-journal/<entry>/KNOWLEDGE.md"
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        return "there is no such file, or it is over 1 MB"
    opening, _, rest = textfile.read_text(path).lstrip().partition("\n")
    front, closing, _ = f"\n{rest}".partition("\n---")
    if opening.strip() != "---" or not closing:
        return "it does not begin with front matter"
    fields = yaml.load(front, yaml.BaseLoader)
    if not isinstance(fields, dict) or not fields.get("name") or not fields.get("description"):
        return "its front matter lacks name or description"
    if fields.get("type") != "session-journal" and str(fields.get("session_journal")).lower() != "true":
        return "its front matter lacks type: session-journal"
    return ""


def check(given: str, directory: str, root: str) -> Path:
    if not given:
        raise UserError(f"A molt needs a session journal. {HOW}")
    try:
        path = (Path(directory) / given).resolve()
        problem = _problem(path, Path(root))
    except yaml.YAMLError:
        problem = "its front matter is not valid YAML"
    except (OSError, ValueError, RuntimeError, UserError):
        problem = "it cannot be read as text"
    if problem:
        raise UserError(f"The session journal was refused: {problem}. {HOW}")
    return path
