"""The checks that a condition can be compiled into."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from magic_context.dreamer.checks import releases
from magic_context.errors import UserError
from magic_context.transcript.text import clean

Text = Annotated[str, Meta(max_length=500, pattern=r"\A[^\x00]*\Z")]
Filled = Annotated[str, Meta(min_length=1, max_length=500, pattern=r"\A[^\x00]*\Z")]
Ref = Annotated[str, Meta(pattern=r"\A\w[\w./@+-]{0,200}\Z")]
Repo = Annotated[str, Meta(pattern=r"\A[\w-]+/(?!\.+\Z)[\w.-]+\Z")]


class _Check(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    def __post_init__(self) -> None:
        if version := getattr(self, "version", ""):
            releases.bounds(version)
        if hasattr(self, "text") and bool(self.text) != (getattr(self, "state", "") in ("contains", "lacks")):
            raise ValueError("text goes with the states contains and lacks, and they need it")


class File(_Check, frozen=True, tag="file"):
    path: Filled
    state: Literal["exists", "missing", "contains", "lacks", "changed"] = "exists"
    text: Text = ""


class Tag(_Check, frozen=True, tag="git_tag"):
    pattern: Text = "*"
    version: Text = ""
    prerelease: bool = False
    new: bool = False


class Commit(_Check, frozen=True, tag="git_commit"):
    branch: Ref = "HEAD"
    message: Text = ""
    path: Text = ""


class Branch(_Check, frozen=True, tag="git_branch"):
    name: Ref
    state: Literal["exists", "missing", "merged"] = "exists"
    into: Ref | None = None

    def __post_init__(self) -> None:
        if self.state == "merged" and self.into in (None, "HEAD", self.name):
            raise ValueError("merged needs into, the name of another branch")


class Date(_Check, frozen=True, tag="date"):
    after: Filled

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.after).timestamp()


class Release(_Check, frozen=True, tag="github_release"):
    repo: Repo
    pattern: Text = "*"
    version: Text = ""
    prerelease: bool = False
    new: bool = False


class Issue(_Check, frozen=True, tag="github_issue"):
    repo: Repo
    number: Annotated[int, Meta(gt=0)]
    state: Literal["closed", "open", "any"] = "closed"
    label: Text = ""


class Pull(_Check, frozen=True, tag="github_pull"):
    repo: Repo
    number: Annotated[int, Meta(gt=0)]
    state: Literal["merged", "closed"] = "merged"


class Web(_Check, frozen=True, tag="web"):
    url: Annotated[str, Meta(pattern=r"\Ahttps?://\S{1,1000}\Z")]
    state: Literal["reachable", "contains", "lacks", "changed"] = "reachable"
    text: Text = ""
    field: Text = ""  # a dotted path into a JSON answer
    version: Text = ""


class Every(_Check, frozen=True, tag="all"):
    of: "Annotated[tuple[Single, ...], Meta(min_length=1, max_length=6)]"


class Either(_Check, frozen=True, tag="any"):
    of: "Annotated[tuple[Single, ...], Meta(min_length=1, max_length=6)]"


class Impossible(_Check, frozen=True, tag="uncheckable"):
    reason: str = "it does not depend on a file, git, a date, GitHub or a web page"


Single = File | Tag | Commit | Branch | Date | Release | Issue | Pull | Web
Check = Single | Every | Either | Impossible


def _filled(value: Any) -> Any:
    """Models write null or "" for the fields that they do not need."""
    if isinstance(value, dict):
        return {name: _filled(item) for name, item in value.items() if item not in (None, "")}
    if isinstance(value, list):
        return [_filled(item) for item in value]
    return clean(value) if isinstance(value, str) else value


def parse(value: object) -> Check:
    try:
        check: Check = msgspec.convert(_filled(value), Check, strict=False)
    except (msgspec.ValidationError, RecursionError, OverflowError) as error:
        raise UserError(f"That is not a valid check: {error}.") from error
    return check


def parts(check: Check) -> tuple[Single, ...]:
    if isinstance(check, Impossible):
        return ()
    return check.of if isinstance(check, Every | Either) else (check,)


def is_remote(check: Check) -> bool:
    return any(isinstance(part, Release | Issue | Pull | Web) for part in parts(check))
