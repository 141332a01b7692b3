"""For the gateway's benchmark: a growing session, and a model's events, in the shape of each wire."""

import json

from tests.unit.ck_mc import support as anthropic
from tests.unit.codex import support as codex

NAMES = ("run", "ctx_reduce", "ctx_expand")


def data(**event):
    return f"data: {json.dumps(event)}\n\n".encode()


class Messages:
    base, path = "", "/v1/messages"
    launch = ()  # options of `magic-context run`
    prompt, step = staticmethod(anthropic.user), staticmethod(anthropic.step)

    def body(self, history):
        *earlier, last = history
        return anthropic.body([*earlier, anthropic.user(last["content"][0] | {"cache_control": anthropic.MARK})])

    def events(self, tokens):
        """The first, and all the rest."""
        _, *rest = anthropic.events({"type": "tool_use", "id": "next", "name": "Bash"})
        return anthropic.event("message_start", message={"usage": {"input_tokens": tokens}}), b"".join(rest)


class Responses:
    base, path, launch = "/openai/v1", "/responses", ()
    prompt, step = staticmethod(codex.user), staticmethod(codex.step)

    def body(self, history):
        return {"model": "gpt-6-sol", "stream": True, "input": [*codex.opening(), *history]}

    def events(self, tokens):
        whole = {"output": [codex.call("next")], "usage": {"input_tokens": tokens}}
        return data(type="response.created"), data(type="response.completed", response=whole)


class Codex(Responses):
    base, launch = "/v1", ("--host", "codex")


class Chat:
    base, path, launch = "/openai/v1", "/chat/completions", ()

    def prompt(self, text):
        return {"role": "user", "content": text}

    def step(self, name, output):
        call = {"id": name, "type": "function", "function": {"name": "run", "arguments": "{}"}}
        return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": name, "content": output}]

    def body(self, history):
        tools = [{"type": "function", "function": {"name": name}} for name in NAMES]
        return {"model": "gpt-6-sol", "stream": True, "tools": tools, "messages": history}

    def events(self, tokens):
        last = data(choices=[{"delta": {}, "finish_reason": "tool_calls"}], usage={"prompt_tokens": tokens})
        return data(choices=[{"delta": self.step("next", "")[0]}]), last + b"data: [DONE]\n\n"


WIRES = {"anthropic": Messages(), "responses": Responses(), "chat": Chat(), "codex": Codex()}
