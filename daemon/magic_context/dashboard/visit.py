"""One request for a page, and the table of pages. A page gets its data only from the method table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlencode

from aiohttp import web

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.projects import Where
from magic_context.rpc.table import METHODS, dispatch
from magic_context.transcript.message import Json

PAGE_SIZE = 40
_PROSE = ("content", "condition", "question", "answer")

Form = dict[str, list[str]]


@dataclass(frozen=True)
class Outcome:
    """What a form did, for the page that follows it."""

    text: str
    tone: Literal["good", "warn"] = "good"
    undo: Json | None = None  # the fields of a form that takes it back
    place: str = ""  # the page to go to, if not the form's own
    project: str = ""  # the project to go to, likewise


class Visit:
    def __init__(self, daemon: Daemon, request: web.Request, directory: str, forms_done: int) -> None:
        self.request, self.now, self.forms_done = request, daemon.clock(), forms_done
        self.directory = directory  # the folder that the dashboard was opened in
        self.projects: list[Json] = []
        self.project: Json | None = None
        self.said: Outcome | None = None
        self.refusal = ""
        self.form: Form = {}  # the one that was refused
        self._given_back = False
        self._daemon = daemon

    async def call(self, method: str, /, **params: Any) -> Any:
        """Of a project with several checkouts, the one that the dashboard was opened in is meant."""
        if params.get("project") and issubclass(METHODS[method].params, Where):
            opened = await self._opened()
            if opened and opened["id"] == params["project"]:
                params |= {"project": "", "directory": opened["root"]}
        return await dispatch(self._daemon, Client(), method, params)

    async def _opened(self) -> Json | None:
        """Looked up each time, since a folder's project changes with a first commit, a join or a split."""
        return await self.call("project.find", directory=self.directory) if self.directory else None

    def text(self, name: str, default: str = "") -> str:
        """A value from the path or the query."""
        return self.request.match_info.get(name) or self.request.query.get(name, "").strip() or default

    def number(self, name: str, default: int = 0) -> int:
        return whole(self.text(name, str(default)), name)

    def paging(self) -> Json:
        return {"limit": PAGE_SIZE, "offset": (max(self.number("page"), 1) - 1) * PAGE_SIZE}

    async def choose_project(self, named: str) -> None:
        """The named one, else the one around the folder. With neither a name nor a folder, the latest one."""
        opened = await self._opened() or {"id": ""}
        listed = await self.call("project.list")
        self.projects = [each | opened if each["id"] == opened["id"] else each for each in listed]
        self.follow(named or opened["id"])
        if named and not self.project:
            raise UserError(f"There is no project {named!r}. It may have been joined to another, or forgotten.")
        if not (self.project or self.directory):
            self.project = next(iter(self.projects), None)

    def follow(self, project: str) -> None:
        """The page shows something of this project, so the links from it stay there."""
        self.project = next((each for each in self.projects if each["id"] == project), None)

    @property
    def project_id(self) -> str:
        return self.project["id"] if self.project else ""

    @property
    def everywhere(self) -> bool:
        """Whether a list covers all projects. Unless the address says, it does when this one has nothing yet."""
        if not self.project or self.text("in"):
            return not self.project or self.text("in") == "all"
        return not (self.project["sessions"] or self.project["memories"])

    def link(self, path: str, /, **query: Any) -> str:
        """An address that stays in this project."""
        query = {"project": self.project_id} | query
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{path}?{urlencode(given, doseq=True, safe=':/')}" if given else path

    def here(self, **changes: Any) -> str:
        """This address, with some of its query changed."""
        query = self.request.query
        kept = {name: query.getall(name) for name in query if name not in ("token", "said", "project")}
        return self.link(self.request.path, **kept | changes)

    def refused(self, form: str) -> bool:
        return self.form.get("form") == [form]

    def typed(self, form: str, name: str, stored: Any = "") -> Any:
        """What a field shows: what was typed into it if its form was refused, else what is stored."""
        if not self.refused(form):
            return stored
        self._given_back = True
        return self.form.get(name, [""])[0]

    def unsaved(self) -> list[str]:
        """The text of a refused form that the page no longer has, such as that of a note dismissed meanwhile."""
        return [] if self._given_back else [text for name in _PROSE for text in self.form.get(name, ())]


def whole(text: str, name: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise UserError(f"The {name} in this address must be a whole number of at most nine digits.")
    return int(text)


Loader = Callable[[Visit], Awaitable[Json]]


@dataclass(frozen=True)
class Page:
    template: str
    load: Loader


PAGES: dict[str, Page] = {}


def page(path: str, template: str) -> Callable[[Loader], Loader]:
    """Publish a function that gathers the values for a template."""

    def register(load: Loader) -> Loader:
        PAGES[path] = Page(template, load)
        return load

    return register
