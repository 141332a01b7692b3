"""What each release offered and stored, and the tests that hold today's code to it. See `record.py`."""

from pathlib import Path

FOLDER = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in FOLDER.glob("*/offered.txt"))
