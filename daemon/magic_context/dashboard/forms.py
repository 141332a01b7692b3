"""A form names a method in `do`, and its fields are that method's parameters."""

import asyncio
from typing import get_origin

import msgspec

from magic_context.dashboard.outcomes import OUTCOMES
from magic_context.dashboard.visit import Form, Outcome, Visit
from magic_context.errors import UserError
from magic_context.rpc.table import METHODS
from magic_context.transcript.message import Json


def _under(form: Form, name: str) -> Form:
    """The fields such as `other.project`, without the first part of their names."""
    return {key.removeprefix(f"{name}."): values for key, values in form.items() if key.startswith(f"{name}.")}


def _given(kind: type[msgspec.Struct], form: Form) -> Json:
    given: Json = {}
    for field in msgspec.structs.fields(kind):
        values = form.get(field.name, [])
        if get_origin(field.type) in (list, tuple) or len(values) > 1:
            given[field.name] = values  # with no box ticked, a browser sends nothing
        elif values:
            given[field.name] = values[0]
        elif inner := _under(form, field.name):
            given[field.name] = {name: values[0] for name, values in inner.items()}
    return given


def _params(method: str, form: Form) -> Json:
    if method == "config.set":  # a model's setting is asked for in parts; an older page sends `value`
        form = {
            "key": [".".join(part.strip() for part in form.get("key", ()))],
            "text": form.get("text") or form.get("value") or [""],
        }
    kind = METHODS[method].params
    try:
        params: Json = msgspec.to_builtins(msgspec.convert(_given(kind, form), kind, strict=False))
    except msgspec.ValidationError as error:
        raise UserError(f"Nothing was saved, because a field is not right: {error}") from error
    return params


class Forms:
    """Carries out forms one at a time, and only once if a double click sends one twice."""

    def __init__(self) -> None:
        self.done = 0  # each page puts this into its forms as `after`, so a form from a later page is never the same
        self._last: tuple[Form, Outcome] | None = None
        self._turn = asyncio.Lock()

    async def submit(self, visit: Visit, form: Form) -> Outcome:
        method = form.get("do", [""])[-1]
        if method not in OUTCOMES:
            raise UserError("This form names no action. Load the page again.")
        async with self._turn:
            if not (self._last and "after" in form and form == self._last[0]):
                params = _params(method, form)
                answer = await visit.call(method, **params)
                was = {name: values[0] for name, values in _under(form, "was").items()}  # what an edit began with
                self._last, self.done = (form, OUTCOMES[method](params | {"was": was}, answer)), self.done + 1
            return self._last[1]
