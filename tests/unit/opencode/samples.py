"""One short exchange in each of OpenCode's shapes, as the tested versions wrote it, less the fields that we ignore."""

PNG = "data:image/png;base64,iVBORw0K"
IMAGE = {"type": "file", "mime": "image/png", "url": PNG}
READ_ERROR = {"type": "tool.execution", "message": "File not found: nope"}


def user1(*parts):
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"info": {"role": "user", "sessionID": "ses_1", "time": {"created": 2000}}, "parts": parts}


def assistant1(*parts, **info):
    info = {"role": "assistant", "providerID": "mock", "modelID": "big", "time": {"created": 3000}} | info
    return {"info": info, "parts": [{"type": "step-start"}, *parts, {"type": "step-finish"}]}


def tool1(call_id, status="completed", **state):
    state = {"status": status, "input": {"filePath": "é.txt"}, "time": {"start": 1}} | state
    return {"type": "tool", "tool": "read", "callID": call_id, "state": state}


def result2(call_id, kind, value):
    block = {"type": "tool-result", "id": call_id, "name": "read", "result": {"type": kind, "value": value}}
    return {"role": "tool", "content": [block]}


def _stored_tool(call_id, **state):
    return {"type": "tool", "id": call_id, "name": "read", "executed": False, "state": {"input": {"path": "a"}} | state}


PICTURE = [{"type": "text", "text": "Image read"}, {"type": "file", "uri": PNG, "mime": "image/png"}]
STORED2 = [
    {"type": "user", "text": "hi"},
    {
        "type": "assistant",
        "model": {"id": "big", "providerID": "mock"},
        "content": [
            {"type": "reasoning", "text": "hm", "native": {"signature": "sig"}},
            {"type": "text", "text": "Reading"},
            _stored_tool("c1", status="completed", content=[{"type": "text", "text": "1: hello"}]),
            _stored_tool("c2", status="completed", content=PICTURE),
            _stored_tool("c3", status="error", error=READ_ERROR),
        ],
    },
    {"type": "idle", "outcome": "succeeded"},
]
REQUEST2 = [
    {"id": "msg_1", "role": "user", "content": [{"type": "text", "text": "hi"}], "metadata": {}},
    {
        "id": "msg_2",
        "role": "assistant",
        "content": [
            {"type": "reasoning", "text": "hm", "providerMetadata": {"anthropic": {"signature": "sig"}}},
            {"type": "text", "text": "Reading"},
            *({"type": "tool-call", "id": name, "name": "read", "input": {"path": "a"}} for name in ("c1", "c2", "c3")),
        ],
    },
    result2("c1", "text", "1: hello"),
    result2("c2", "content", PICTURE),
    result2("c3", "error", {"error": READ_ERROR, "content": []}),
]
