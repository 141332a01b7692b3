"""A strict model server on loopback. It speaks Anthropic Messages, OpenAI's two APIs, and Gemini."""

import contextlib
import importlib
import itertools
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.rig import anthropic, gemini, openai, responses
from tests.rig.cache import Cache
from tests.rig.reasoning import Reasoning
from tests.rig.request import Refusal, count_tokens

zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

COUNT = "/v1/messages/count_tokens"
WIRES = {"anthropic": anthropic, "openai": openai, "responses": responses, "gemini": gemini}
PATHS = {
    "/v1/messages": anthropic,
    COUNT: anthropic,
    "/v1/chat/completions": openai,
    "/v1/responses": responses,
    "/v1/models/main:streamGenerateContent": gemini,
}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class Provider:
    """Serves `reply(request) -> content blocks` to valid requests, filling in signatures and call ids.

    `reply` may raise a Refusal, and may run on several threads at once.
    """

    def __init__(self, reply, *, window=200_000, reasoning=None, system_messages=False):
        self.window = window  # what hosts are told
        self.limits = {}  # what is enforced, by model, where that differs
        self.system_messages = system_messages  # whether `messages` may hold the role "system"
        self.reasoning = Reasoning(reasoning)
        self.pages = {}  # what a GET is answered with, by path
        self.refused = []  # (request, refusal) for each request that broke a rule
        self._reply, self.cache = reply, Cache()
        self._lock, self._serial = threading.Lock(), itertools.count(1)
        serve, pages = self._serve, self.pages

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                with contextlib.suppress(ConnectionError):  # tests kill hosts
                    super().handle()

            def do_GET(self):
                status = 426 if "upgrade" in self.headers else 200 if self.path in pages else 404
                self._send(status, "application/json", json.dumps(pages.get(self.path, {})))

            def do_POST(self):
                body = zstd.decompress(self._body()) if self.headers["content-encoding"] == "zstd" else self._body()
                self._send(*serve(self.path.partition("?")[0], body, dict(self.headers)))

            def _send(self, status, media, text):
                self.send_response(status)
                self.send_header("content-type", media)
                self.send_header("content-length", str(len(text)))  # json.dumps writes ASCII
                self.end_headers()
                self.wfile.write(text.encode())

            def _body(self):
                if "chunked" not in self.headers.get("transfer-encoding", ""):
                    size = int(self.headers.get("content-length", 0))
                    if len(body := self.rfile.read(size)) < size:
                        raise ConnectionAbortedError
                    return body
                chunks = []
                while size := int(self.rfile.readline() or b"0", 16):
                    chunks.append(self.rfile.read(size + 2)[:size])
                self.rfile.readline()
                return b"".join(chunks)

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _admit(self, wire, raw, headers):
        request = None
        try:
            try:
                request = wire.parse(json.loads(raw), headers)
                wire.validate(request, self.system_messages)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise Refusal("malformed", f"Invalid request: {error!r}") from error
            if request.tokens > (limit := self.limits.get(request.model, self.window)):
                raise wire.overflow(request.tokens, limit)
            if wire is anthropic or self.reasoning.regime == "keep_all":  # only Anthropic signs reasoning
                self.reasoning.check(request)
        except Refusal as refusal:
            self.refused.append((request, refusal))
            raise
        return request

    def _answer(self, request):
        content = [dict(block) for block in self._reply(request)]
        with self._lock:
            for block in content:
                if block["type"] == "tool_use":
                    block.setdefault("id", f"toolu_{next(self._serial):06}")
                elif block["type"] == "thinking":
                    self.reasoning.sign(block, request)
            request.reply, request.usage = content, self.cache.use(request, sum(map(count_tokens, content)))

    def _serve(self, path, raw, headers):
        wire = PATHS.get(path, anthropic)
        try:
            if path not in PATHS:
                raise Refusal("not_found", f"Not found: {path}", 404)
            if path == COUNT:
                return 200, "application/json", json.dumps({"input_tokens": wire.parse(json.loads(raw), {}).tokens})
            request = self._admit(wire, raw, headers)
            self._answer(request)
        except Refusal as refusal:
            return refusal.status, "application/json", json.dumps(wire.error(refusal))
        response = wire.response(request, next(self._serial))
        if request.body.get("original", request.body).get("stream"):
            return 200, "text/event-stream", wire.stream(response)
        return 200, "application/json", json.dumps(response)
