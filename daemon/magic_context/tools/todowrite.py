"""A todo list for hosts that have none. Nothing is stored here: the list is the branch's latest call."""

from typing import Literal, get_args

from msgspec import Struct

from magic_context import adapter
from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.tools.arguments import parse
from magic_context.tools.base import Call, Definition, Tool

Status = Literal["pending", "in_progress", "completed", "cancelled"]

_ITEM = {
    "type": "object",
    "properties": {"content": {"type": "string"}, "status": {"type": "string", "enum": list(get_args(Status))}},
    "required": ["content", "status"],
}
_DEFINITION = Definition(
    "Replace the todo list that the user sees. Use for multi-step work; resend it whole as steps start and end.",
    {"todos": {"type": "array", "items": _ITEM}},
    required=("todos",),
)


class Todo(Struct):
    content: str
    status: Status = "pending"


class Arguments(Struct):
    todos: list[Todo]


def define(client: Client) -> Definition | None:
    return _DEFINITION if client.switches.todowrite and adapter.load(client.host).lacks_todo_tool else None


async def run(call: Call) -> str:
    todos = parse(call.arguments, Arguments).todos
    if blank := [number for number, todo in enumerate(todos, 1) if not todo.content.strip()]:
        raise UserError(f"Todo {blank[0]} has no content, so the list is unchanged. Send it again with the text.")
    if not todos:
        return "Todo list cleared."
    left = sum(todo.status in ("pending", "in_progress") for todo in todos)
    return f"Todo list saved: {left} of {len(todos)} open."


TOOL = Tool("todowrite", define, run, audience=frozenset({"host"}))
