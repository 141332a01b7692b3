import re
from pathlib import Path

from tests.rig.host import drivers
from tests.rig.programs import PINNED

ROOT = Path(__file__).parents[3]


def test_every_known_fault_names_a_test_that_exists():
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    existing = set(re.findall(r"def (test_\w+)", sources))
    table = (ROOT / "docs/reliability.md").read_text().partition("| Kind | Situation | Tests |")[2]
    rows = [set(re.findall(r"`(test_\w+)`", row)) for row in table.strip().splitlines()[1:]]
    assert rows
    assert all(rows)
    assert not set().union(*rows) - existing


def test_the_hosts_table_gives_the_versions_that_the_tests_run():
    [row] = re.findall(r"^\| Tested version .*", (ROOT / "docs/hosts.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"[\d.]+", row)) == {v for name in drivers() for v in PINNED[name].packages.values()}


def test_the_code_map_names_every_part_of_the_daemon_and_no_other():
    package = ROOT / "daemon" / "magic_context"
    parts = {path.name + "/" * path.is_dir() for path in package.iterdir() if not path.name.startswith(("_", "py."))}
    code_map = (ROOT / "docs" / "architecture.md").read_text().partition("## Code map")[2]
    cells = " ".join(re.findall(r"(?m)^\| (`[^|]*)", code_map))
    assert set(re.findall(r"`([^`]+)`", cells)) == parts
