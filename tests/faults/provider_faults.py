"""What a provider can do to a session. Each fault is staged on a running host, in the same way with and without us."""

import json
import random
import struct
import threading
import zlib
from collections.abc import Callable
from typing import NamedTuple

from tests.conformance.support import Output, fixed_tokens, ours, tagged
from tests.rig import errors
from tests.rig.request import THINKING, Refusal
from tests.rig.script import SUMMARY, ScriptedModel

DECLINED = "Error 7731: the request was declined."  # no host knows this


class FaultyModel(ScriptedModel):
    """`judge` sees each request first. It may raise a Refusal, or return a function that damages the reply's stream."""

    def __init__(self):
        super().__init__()
        self.reasoning.check = lambda request: None  # it reasons, and only the fault says what it wants back
        self.side = f"<summary>\n## Objective\n{SUMMARY}\n</summary>"  # every host's compaction takes this
        self.judge, self.struck, self._serving = None, 0, threading.local()

    def _next(self, request):
        try:
            self._serving.damage = self.judge and self.judge(request)
        except Refusal:
            self.struck += 1
            raise
        self.struck += bool(self._serving.damage)
        return [{"type": "text", "text": "Let me see."}] if self._serving.damage else super()._next(request)

    def _serve(self, path, raw, headers):
        self._serving.damage = None
        status, media, text = super()._serve(path, raw, headers)
        return status, media, self._serving.damage(text) if self._serving.damage else text


class Fault(NamedTuple):
    name: str
    stage: Callable  # does the work that comes before, and returns the judge and the steps of the next prompt
    mendable: bool = True  # with us, the run must go on without the user, whatever the bare host does
    strikes: bool = True  # False where it answers only something that we do on some hosts


def _refusal(error, size=0, limit=0):
    return Refusal(error.kind, error.saying(size, limit), error.status)


def _read_logs(host):
    """More than the 20,000 tokens that a host's compaction leaves as they are."""
    host.turn("Read the logs.", *(Output(host, f"log{n}", 24_000).call for n in range(5)))


def noise_png(seed, side=300):
    """No host can compress it much."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(3 * side) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b"")


def _screenshot(host, number):
    path = host.project / f"shot{number}.png"
    path.write_bytes(noise_png(number))
    return host.view_image(path)


def images_in(request):
    blocks = [inner for part in request.history for inner in (part.block, *(part.block.get("content") or ()))]
    return [json.dumps(block, sort_keys=True) for block in blocks if block.get("type") == "image"]


def _over(error, measure, limit):
    def judge(request):
        if (size := measure(request)) > limit:
            raise _refusal(error, size, limit)

    return judge


def _token_limit(host):
    last = host.model.requests[-1]
    return int(0.85 * last.tokens + 0.15 * fixed_tokens(last))


def too_many_tokens(error):
    def stage(host):
        _read_logs(host)
        return _over(error, lambda request: request.tokens, _token_limit(host)), []

    return Fault(error.name, stage)


def _too_much(error, measure):
    def stage(host):
        host.turn("Look at the screens.", *(_screenshot(host, n) for n in range(3)))
        return _over(error, measure, int(1.1 * measure(host.model.requests[-1]))), [_screenshot(host, 3)]

    return Fault(error.name, stage)


def too_many_bytes(error):
    return _too_much(error, lambda request: len(json.dumps(request.body)))


def too_many_images(error):
    return _too_much(error, lambda request: len(images_in(request)))


def bad_image(error):
    return Fault(
        error.name, lambda host: (_over(error, lambda r: 9999 * len(images_in(r)), 1000), [_screenshot(host, 0)])
    )


def unwanted_reasoning(error):
    def stage(host):
        first, *_ = host.turn("Say hello.")
        thought = first.reply[0]["thinking"]
        return _over(error, lambda request: any(p.block.get("thinking") == thought for p in request.history), 0), []

    return Fault(error.name, stage)


def missing_reasoning(error):
    def lacks_it(request):
        """In the reply whose calls are being answered."""
        replies = [part for part in request.history if part.role == "assistant"]
        latest = [part for part in replies if part.path.split(".")[1] == replies[-1].path.split(".")[1]]
        return any(part.kind == "tool_use" for part in latest) and latest[0].kind not in THINKING

    def stage(host):
        log = Output(host, "log")
        drop = lambda request: log.drop(request) if ours(request) else host.shell("echo on")  # noqa: E731
        return _over(error, lambda request: host.model.is_agent(request) and lacks_it(request), 0), [log.call, drop]

    return Fault(error.name, stage, strikes=False)


def _once(name, strike, mendable):
    def stage(host):
        return lambda request: strike() if host.model.is_agent(request) and not host.model.struck else None, []

    return Fault(name, stage, mendable)


def passing(error):
    def strike():
        raise _refusal(error)

    return _once(error.name, strike, mendable=False)


def _events(stream, count):
    return "".join(f"{event}\n\n" for event in stream.split("\n\n")[:count])


def _broken(name, damage):
    return _once(name, lambda: damage, mendable=False)


_OVERLOADED = 'event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n'
BROKEN_STREAMS = [
    _broken("stream_cut_short", lambda stream: _events(stream, 3)),
    _broken("stream_cut_at_once", lambda stream: _events(stream, 1)),
    _broken("stream_cut_within_an_event", lambda stream: _events(stream, 3)[:-20]),
    _broken("stream_empty", lambda stream: ""),
    _broken("stream_with_an_error", lambda stream: _events(stream, 3) + _OVERLOADED),
]


def _overflow_in_a_stream(host):
    """After a status of 200. It is how OpenAI's Responses API says it."""
    error = {"type": "invalid_request_error", "code": "context_length_exceeded", "message": "Prompt is too long"}
    event = {"type": "error", "error": error}
    if host.wire == "responses":
        event = {"type": "response.failed", "response": {"id": "resp_0", "status": "failed", "error": error}}

    def damage(stream):
        return f"{_events(stream, host.wire == 'responses')}event: {event['type']}\ndata: {json.dumps(event)}\n\n"

    _read_logs(host)
    limit = _token_limit(host)
    return lambda request: damage if request.tokens > limit else None, []


def _declining(dislikes, also=None):
    def judge(request):
        if dislikes(request):
            raise Refusal("declined", DECLINED)
        return also and also(request)

    return judge


def _our_view(host):
    host.turn("Say hello.")
    return _declining(tagged), [host.shell("echo on")]


def _our_view_and_an_overflow(host):
    """Once we have stepped aside, only the host's own compaction can save the run."""
    _read_logs(host)
    return _declining(tagged, _over(errors.TOKENS[1], lambda request: request.tokens, _token_limit(host))), []


def _our_tools(host):
    """A gateway's host offers our tools by itself, through MCP."""
    return _declining(lambda request: "ctx_expand" in [tool["name"] for tool in request.body.get("tools") or ()]), []


UNEXPLAINED = [
    Fault("our_view_and_an_overflow", _our_view_and_an_overflow, mendable=False),
    Fault("our_view", _our_view),
    Fault("our_tools", _our_tools, strikes=False),
]


def _others(*kinds):
    return [passing(error) for error in errors.OTHERS if error.kind in kinds]


KINDS = [
    [*map(too_many_tokens, errors.TOKENS), Fault("in_a_stream", _overflow_in_a_stream)],
    [*map(too_many_bytes, errors.BYTES)],
    [*map(too_many_images, errors.IMAGES)],
    [*map(bad_image, errors.IMAGE)],
    [*map(unwanted_reasoning, errors.UNWANTED_REASONING)],
    [*map(missing_reasoning, errors.MISSING_REASONING)],
    UNEXPLAINED,
    _others("login refused", "no credit", "unknown model", "content policy"),
    _others("rate limit"),
    _others("server error"),
    BROKEN_STREAMS,
]
