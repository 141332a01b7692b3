"""One request for a page, and the table of pages. A page gets its data only from the method table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from aiohttp import web

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.rpc.table import dispatch
from magic_context.transcript.message import Json

PAGE_SIZE = 40
_PROSE = ("content", "condition", "question", "answer")

Form = dict[str, list[str]]


class Visit:
    def __init__(self, daemon: Daemon, request: web.Request, usual_project: str) -> None:
        self.request, self.now = request, daemon.clock()
        self.projects: list[Json] = []
        self.project: Json | None = None
        self.said = self.refusal = ""
        self.form: Form = {}  # the one that was refused
        self._given_back = False
        self._daemon, self._usual_project = daemon, usual_project

    async def call(self, method: str, /, **params: Any) -> Any:
        return await dispatch(self._daemon, Client(), method, params)

    def text(self, name: str, default: str = "") -> str:
        """A value from the path or the query."""
        return self.request.match_info.get(name) or self.request.query.get(name, "").strip() or default

    def number(self, name: str, default: int = 0) -> int:
        return whole(self.text(name, str(default)), name)

    def paging(self) -> Json:
        return {"limit": PAGE_SIZE, "offset": (max(self.number("page"), 1) - 1) * PAGE_SIZE}

    async def choose_project(self, required: bool = True) -> str:
        """The id of the project in the address, else, if one is required, of the usual or the latest one."""
        self.projects = await self.call("project.list")
        known = {project["id"]: project for project in self.projects}
        if (named := self.text("project")) and named not in known:
            raise UserError(f"There is no project {named!r}. Choose one in the overview.")
        if named or required:
            self.project = known.get(named or self._usual_project) or next(iter(self.projects), None)
        return self.project["id"] if self.project else ""

    def link(self, path: str, /, **query: Any) -> str:
        """An address that stays in this project."""
        project = self.project["id"] if self.project else self.text("project")
        given = {name: value for name, value in ({"project": project} | query).items() if value not in (None, "")}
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
