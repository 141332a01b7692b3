"""How a command came out, and which check it runs, so that a later run can be seen to overrule an earlier one."""

import re
from typing import NamedTuple

from magic_context.base.secrets import mask
from magic_context.transcript import shell
from magic_context.transcript.text import plain, shorten

_RUNNER = re.compile(
    r"(?:py\.?test|unittest|tox|nox|jest|vitest|mocha|playwright|rspec|phpunit|ctest|tsc|tsgo|mypy|pyright|ruff|flake8"
    r"|pylint|eslint|biome|golangci-lint|rubocop|shellcheck|make|mvnw?|gradlew?|xcodebuild|bazel)\b"
    r"|(?:go|cargo|dotnet|swift|mix|zig|deno|flutter|npm|pnpm|yarn|bun|mise|just|turbo|nx|rake|task)\b.{0,80}?"
    r"\b(?:test|build|check|lint|vet|clippy|typecheck|compile|verify|ci)s?\b|gh pr checks"
    r"|[\w./-]*\b(?:test|check|lint)s?(?:\.sh|/run)\b"
)
_LAUNCHER = re.compile(r"\A(?:(?:npx|bunx|uvx|(?:uv|poetry|pipenv) run|(?:pnpm|bundle) exec|python[\d.]* -m) +)+")
# Lines that sum a run up, and then lines that only show which way it went.
_TALLY = re.compile(
    r"\b\d+ (?:tests? |examples? |specs? )?(?:passed|failed|passing|failing|pass|fail|failures?)\b|^test result: "
    r"|\b(?:Tests run|Failures|Passed|Failed): +\d|^# (?:pass|fail) \d|^(?:OK|FAILED)(?: \(\w+=\d.*)?$"
)
_FINDINGS = re.compile(r"\b\d+ (?:errors?|problems?|issues)\b")
_SIGN = re.compile(
    r"^(?:ok\s+\S+\s+(?:[\d.]+s|\(cached\))|FAIL\b|PASS\b|--- FAIL|panic: |BUILD (?:SUCCESS|FAIL)|npm (?:ERR!|error) "
    r"|Success: no issues|All checks passed|make(?:\[\d+\])?: \*\*\*|\w*(?:Error|Exception): |error(?:\[\w+\])?: )"
    r"|\berror TS\d+|: error\b"
)
_BAD = re.compile(
    r"\b[1-9]\d* (?:tests? |examples? |specs? )?(?:fail|error|problem|issue)|\b(?:Failures|Failed|Errors): +[1-9]"
    r"|^# fail [1-9]|\bFAIL|^panic: |ERR!|^npm error|\*\*\*|(?:Error|Exception): |\berror(?:\[\w+\])?:|\berror TS\d"
)
_ONLY_WARNINGS = re.compile(r"\(0 errors?,")
_EXIT = re.compile(r"(?:exited with (?:code|status)|[Ee]xit code:?|<exit_code(?=>))[ >](\d+)")
_LOOKED_AT = 400_000  # characters at the end of an output
_WIDTH = 160


class Verdict(NamedTuple):
    passed: bool | None  # None where nothing in the output says
    line: str = ""  # the output's own words for it

    def __str__(self) -> str:
        word = {True: "passed", False: "failed", None: "no failure reported"}[self.passed]
        return f"{word}: {self.line}" if self.line else word


class Check(NamedTuple):
    """A command without what only dresses it: the folder change, the launcher, options and filters."""

    words: frozenset[str]
    text: str
    known: bool  # it runs a test runner, linter, type checker or build tool that we know by name

    def covers(self, earlier: "Check") -> bool:
        """Whether this runs all that the other did: a known runner with fewer selectors runs more."""
        if self.words < earlier.words:
            return self.known and self.text.split()[:1] == earlier.text.split()[:1]
        return self.words == earlier.words


def _joined(lines: list[str]) -> str:
    return shorten(mask("; ".join(lines)), _WIDTH)


def verdict(output: str, error: bool = False, known: bool = True) -> Verdict:
    """The summing-up may stand anywhere: warnings, coverage tables and the host's notes often follow it.

    A program that is not `known` to be a check may print anything, so only its exit status and a test tally count.
    """
    lines = [line.strip(" \t=") for line in plain(output[-_LOOKED_AT:]).splitlines() if len(line) < 4 * _WIDTH]
    exits = _EXIT.findall(f"{output[:200]}\n{output[-200:]}")
    failed = error or any(code != "0" for code in exits)
    tallies = list(dict.fromkeys(line for line in lines if _TALLY.search(line) or (known and _FINDINGS.search(line))))[
        -3:
    ]
    signs = list(filter(_SIGN.search, lines)) if known or failed else []
    bad = [line for line in (*tallies, *signs) if _BAD.search(line) and not _ONLY_WARNINGS.search(line)]
    # A passing suite may log errors on purpose, so a clean tally outweighs such a line, but not a FAIL.
    bad = [line for line in bad if not tallies or line in tallies or "FAIL" in line]
    if bad or failed:
        said = [line for line in lines if line and not _EXIT.search(line)]
        telling = tallies if set(tallies) & set(bad) else bad[:1] or said[-1:]
        return Verdict(False, _joined(telling))
    return Verdict(True if tallies or signs or exits else None, _joined(tallies or signs[-1:]))


def check_of(command: str) -> Check | None:
    """None for a command that only looks around or moves files."""
    programs = [pipeline[0] for pipeline in shell.pipelines(command) if not shell.is_routine(pipeline[0])]
    texts = [_LAUNCHER.sub("", " ".join([words[0].rpartition("bin/")[2], *words[1:]])) for words in programs]
    known = [text for text in texts if _RUNNER.match(text)]
    if not (chosen := known or texts):
        return None
    words = frozenset(word for text in chosen for word in text.split() if not word.startswith("-") and word != "run")
    return Check(words, " && ".join(chosen), bool(known))
