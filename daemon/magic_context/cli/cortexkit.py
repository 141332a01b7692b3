"""`import --from cortexkit`: moving in from the original Magic Context."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from magic_context import paths, textfile, wiring
from magic_context.cli import screen
from magic_context.config import editing, live
from magic_context.cortexkit import memories, settings
from magic_context.errors import UserError
from magic_context.rpc.client import call
from magic_context.transcript.message import Json


def _receipt() -> Path:
    return paths.data_dir() / "imported-cortexkit"


def waiting() -> bool:
    """Whether the original has left anything that was never imported."""
    return (memories.database().is_file() or bool(settings.user_file())) and not _receipt().exists()


def run(given: Sequence[Path] = (), project: str | Path | None = None) -> None:
    """`given` may name its database, or the folder of that. Safe to repeat."""
    here = Path(project or ".").absolute()
    databases = [path / "context.db" if path.is_dir() else path for path in map(Path, given)]
    databases = databases or [path for path in (memories.database(),) if path.is_file()]
    ours = live.project_file(str(here))
    root = ours.parent.parent if ours.parent.name == ".magic-context" else ours.parent
    configs = [(settings.user_file(), paths.config_file()), (settings.project_file(root), ours)]
    if not databases and not any(source for source, _ in configs):
        raise UserError(
            f"Found nothing of the original Magic Context. Name its database, if not {memories.database()}."
        )
    errors = []
    for database in databases:
        try:
            _copy_memories(database, here, here if project else None)
        except UserError as error:
            errors.append(str(error))
    for source, target in configs:
        try:
            if source:
                _copy_settings(source, target)
        except UserError as error:
            errors.append(str(error))
    if errors:
        raise UserError("\n".join(errors))
    with contextlib.suppress(OSError):
        _receipt().touch()


def _copy_memories(database: Path, here: Path, fallback: Path | None) -> None:
    found, config = memories.read(database, here, fallback), live.Config()
    excluded = [each["root"] for each in found.projects if each["root"][0] == "/" and config.lists(each["root"])]
    projects = [each for each in found.projects if each["root"] not in excluded]
    places = [{"id": each["id"], "root": each["root"]} for each in projects]
    # A global memory is filed under a project like any other, and it does not matter which.
    profile = (places[0] if places else {"id": f"dir:{here}", "root": str(here)}) | {"memories": found.profile}
    counts: Counter[str] = Counter()
    problems = []
    for project in projects + [profile] * bool(found.profile):
        report = call("memory.import", {"archive": {"projects": [project]}, "trusted": True})
        counts.update(report["counts"])
        problems += [_named(refusal, project) for refusal in report["refused"]]
    if found.workspaces:
        problems += call("memory.import", {"archive": {"projects": places, "workspaces": found.workspaces}})["refused"]
    known = f"; {counts['unchanged']:,} were here already" if counts["unchanged"] else ""
    added = screen.plural(counts["added"], "memory, note or primer", "memories, notes and primers")
    screen.finding("ok", f"From {database}: {added} in {screen.plural(len(projects), 'project')}{known}.")
    for problem in problems + [f"{root}, which is in `exclude_projects`." for root in excluded]:
        screen.finding("warning", f"Left out {problem}")
    for identity, count in found.homeless.items():
        whose = f"of the project {identity}, whose folder was not found" if identity else "of no project"
        remedy = "Run this again with `--project DIR`, naming the folder."
        screen.finding("warning", f"Left out {screen.plural(count, 'item')} {whose}.", remedy)


def _named(refusal: str, project: Json) -> str:
    """An item by its number in the original, where the daemon gives its place in our list."""
    if not (place := re.match(r"(\w+)\[(\d+)\]", refusal)):
        return refusal
    number = project[place[1]][int(place[2])]["id"]
    item = f"#{number} of the {place[1]} of {project['root']}" if number else "a line of your profile"
    return item + refusal[place.end() :]


def _copy_settings(source: Path, target: Path) -> None:
    user = target == paths.config_file()
    merged = settings.merge(
        source, editing.current_text() if user else wiring.existing(target) or "", target, user=user
    )
    if merged.copied:
        textfile.write_text(target, merged.text, mode=0o600 if user else 0o644)
    copied = f"{', '.join(merged.copied)}, now in {target}" if merged.copied else "no new setting"
    screen.finding("ok", f"From {source}: {copied}.")
    if merged.kept:
        screen.finding("note", f"Set differently already, so not copied: {', '.join(merged.kept)}.")
    if merged.unmatched:
        screen.finding("note", f"No counterpart: {', '.join(merged.unmatched)}.")
