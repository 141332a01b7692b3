import asyncio
from dataclasses import replace

import pytest
from aiohttp import web

from magic_context.config.background import Endpoint
from magic_context.errors import UserError
from magic_context.models import attempts, endpoint, facts
from magic_context.models.side_calls import Failed, SideCall, SideCalls, Unavailable
from magic_context.server import app
from magic_context.store.tables.spending import SideCallRow
from magic_context.transcript import message
from tests.conftest import Caller
from tests.unit.dreamer.support import DAY, Model, configure, never, until

CALL = SideCall("historian", "p", "Be brief.", "Summarise this text.", max_tokens=1000, timeout=60, reasoning_tokens=0)
OPENAI = {
    "choices": [{"message": {"content": "<think>Hm.</think>\nA summary."}, "finish_reason": "length"}],
    "usage": {"prompt_tokens": 50, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 20}},
}


def complete(daemon, **changes):
    return daemon.get(SideCalls).complete(replace(CALL, **changes))


async def recorded(daemon):
    return await daemon.store.read(lambda: list(SideCallRow.select()))


def use(server, **more):
    configure(side_calls={"endpoint": {"url": server.address, "model": "small"} | more})


async def test_a_sessions_text_reaches_no_other_host(daemon, host, connect, model):
    other = Model()
    await connect(other, side_calls=True, pid=2)
    host.client.pid = 1
    await complete(daemon, client=host.client, session=1, session_key="s")
    daemon.clients.remove(host.client)
    for client in (host.client, None):
        with pytest.raises(Unavailable, match="No model"):
            await complete(daemon, client=client, session=1)
    (await connect(model, side_calls=True, pid=1)).client.host = "pi"
    await complete(daemon, client=host.client, session=1)
    assert (len(model.calls), other.calls) == (2, [])


async def test_other_work_prefers_a_host_in_its_project(daemon, host, connect, model, project, tmp_path):
    elsewhere = Model()
    await connect(elsewhere, side_calls=True, directory=str(tmp_path))
    await complete(daemon, directory=str(project))
    assert (len(model.calls), elsewhere.calls) == (1, [])
    with pytest.raises(Unavailable, match="Open opencode"):
        await complete(daemon, host="opencode")


async def test_fallback_models_follow_an_error_an_empty_answer_and_a_timeout(daemon, host, model):
    model.play(UserError("no such model"), " ")
    model.otherwise = "Fine."
    assert (await complete(daemon, models=("a/1", "a/2", "a/3"))).model == "a/3"
    model.play(never)
    with pytest.raises(Failed, match="did not answer"):
        await complete(daemon, timeout=0.01)
    rows = await recorded(daemon)
    assert [(row.ok, row.input > 0, row.reserved) for row in rows] == [
        (False, False, 0),
        (False, True, 0),
        (True, True, 0),
        (False, True, 1000),
    ]


async def test_usage_is_estimated_when_the_host_reports_none(daemon, host, model):
    model.usage, model.otherwise = {}, "word " * 100
    done = await complete(daemon)
    [row] = await recorded(daemon)
    assert row.estimated and row.input == done.usage.input > 0 and 100 <= row.output <= 130


async def test_a_failing_model_is_left_alone_for_longer_and_longer(daemon, host, model, clock):
    model.otherwise, rests = UserError("Internal error"), []
    for _ in range(5):
        with pytest.raises(Failed):
            await complete(daemon)
        if len(model.calls) > 1:
            with pytest.raises(Unavailable) as put_off:
                await complete(daemon)
            rests.append(put_off.value.until - clock.now)
            clock.now = put_off.value.until
    assert rests == [2, 6, 14, 30] and len(model.calls) == 5


async def test_a_retry_hint_is_honoured_without_sleeping_on_it(daemon, serve, clock):
    replies = [
        web.json_response({"error": {"message": "Slow down"}}, status=429, headers={"Retry-After": "900"}),
        OPENAI,
    ]
    use(server := await serve(lambda _: replies.pop(0)))
    with pytest.raises(Failed, match="429: Slow down"):
        await complete(daemon, patience=20)
    clock.now += 899
    with pytest.raises(Unavailable):
        await complete(daemon)
    clock.now += 1
    assert (await complete(daemon)).text == "A summary." and len(server.seen) == 2


async def test_a_patient_call_retries_after_a_short_hint(daemon, serve):
    daemon.clock = asyncio.get_running_loop().time
    replies = [web.Response(status=529, headers={"retry-after-ms": "20"}), OPENAI]
    use(await serve(lambda _: replies.pop(0)))
    assert (await complete(daemon, patience=5)).text == "A summary."


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("Please try again in 1m20.5s.", 80.5),
        ("Please try again in 250ms", 0.25),
        ("Retry after 30 seconds", 30),
        ('"retryDelay": "17s"', 17),
        ("Try again in 5 minutes", 300),
        ("Retry failed: 500 Internal Server Error", None),
        ("Overloaded", None),
    ],
)
def test_hints_in_a_providers_words(text, seconds):
    assert attempts.hint_in_text(text) == seconds


def test_retry_after_may_be_a_date():
    assert attempts.hint_in_headers({"retry-after": "Thu, 01 Jan 1970 00:02:00 GMT"}, 100) == 20
    assert attempts.hint_in_headers({"retry-after": "nan"}, 100) is None


async def test_an_openai_endpoint_works_with_no_host(daemon, serve):
    def reply(request):
        if request.json_body["model"] == "small":
            return web.json_response({"error": {"message": "No model for key sesame"}}, status=404)
        if "max_tokens" in request.json_body:
            return web.json_response({"error": {"message": "Use 'max_completion_tokens' instead."}}, status=400)
        return OPENAI

    use(server := await serve(reply), api_key="sesame")
    with pytest.raises(Failed, match=r"key … Check side_calls\.endpoint\.url and model"):
        await complete(daemon)
    use(server, api_key="sesame", fallback_models=["large"])
    done = await complete(daemon, session=1)
    assert (done.text, done.model, done.truncated) == ("A summary.", "large", True)
    assert (done.usage.input, done.usage.cache_read, done.usage.output) == (30, 20, 5)
    assert (server.seen[-1].path, server.seen[-1].headers["Authorization"]) == ("/v1/chat/completions", "Bearer sesame")


async def test_an_anthropic_endpoint(daemon, serve):
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "A summary."}]
    usage = {"input_tokens": 5, "cache_read_input_tokens": None, "cache_creation_input_tokens": 7, "output_tokens": 3}
    use(server := await serve(lambda _: {"content": content, "usage": usage}), api="anthropic", api_key="sesame")
    done = await complete(daemon)
    [request] = server.seen
    assert (done.text, done.usage.prompt) == ("A summary.", 12)
    assert (request.path, request.headers["x-api-key"], request.json_body["system"]) == (
        "/v1/messages",
        "sesame",
        "Be brief.",
    )


@pytest.mark.parametrize("body", ["<html>", "null", '{"choices": []}', '{"choices": [{"message": {"content": 5}}]}'])
async def test_a_malformed_answer_names_the_setting_to_check(daemon, serve, body):
    use(await serve(lambda _: web.Response(text=body)))
    with pytest.raises(Failed, match=r"Check side_calls\.endpoint"):
        await complete(daemon)


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_an_endpoints_address_may_be_given_in_any_usual_form(tail):
    assert endpoint.address(Endpoint(url=f"http://h:1{tail}", model="m")) == "http://h:1/v1/chat/completions"
    assert endpoint.address(Endpoint(url=f"http://h{tail}?v=2", model="m")) == "http://h/v1/chat/completions?v=2"


async def test_an_endpoint_gets_room_for_reasoning_unless_it_refuses_that_much(daemon, serve):
    def reply(request):
        if request.json_body["max_tokens"] > 4096:
            return web.json_response({"error": {"message": "max_tokens is too large: 7000"}}, status=400)
        return OPENAI

    use(server := await serve(reply))
    assert (await complete(daemon, reasoning_tokens=6000)).text == "A summary."
    assert [request.json_body["max_tokens"] for request in server.seen] == [7000, 1000]


async def test_a_model_that_may_be_another_vendors_gets_no_credential(daemon, serve, host, model):
    prompt = "The tool printed DB_PASSWORD=hunter2x"
    await complete(daemon, prompt=prompt, models=("other/model",))
    use(server := await serve(lambda _: OPENAI))
    await complete(daemon, prompt=prompt)
    for sent in (model.calls[0]["prompt"], server.seen[0].json_body["messages"][-1]["content"]):
        assert sent == "The tool printed DB_PASSWORD=[masked password]"


async def test_an_answer_that_is_all_reasoning_is_explained(daemon, serve):
    use(await serve(lambda _: {"choices": [{"message": {"content": "<think>Hm"}, "finish_reason": "length"}]}))
    with pytest.raises(Failed, match="all its tokens on reasoning"):
        await complete(daemon)


@pytest.mark.parametrize(
    ("name", "window", "read"),
    [
        ("claude-fable-5", 1_000_000, 0.1),
        ("claude-fable-5-1", 1_000_000, 0.025),
        ("claude-opus-4-8", 1_000_000, 0.1),
        ("claude-haiku-5-5", 1_000_000, 0.1),
        ("claude-haiku-4-5-20251001", 200_000, 0.1),
    ],
)
def test_neighbouring_models_are_told_apart(name, window, read):
    terms = facts.terms(message.Model("anthropic", name), {}, {})
    assert (terms.window, terms.read) == (window, read)


async def test_parallel_calls_cannot_overspend_and_the_user_is_told_once(daemon, host, model, clock):
    configure(side_calls={"daily_tokens": 3500})
    model.usage, release = {"input": 8, "output": 1000}, asyncio.Event()

    async def slow(_):
        await release.wait()
        return "Fine."

    model.otherwise = slow
    calls = [asyncio.create_task(complete(daemon)) for _ in range(10)]
    await until(lambda: sum(call.done() for call in calls) == 7)
    release.set()
    results = await asyncio.gather(*calls, return_exceptions=True)
    assert sum(isinstance(result, Unavailable) for result in results) == 7
    status = await daemon.get(SideCalls).status()
    assert status["side_calls"].spent == 3024 and status["attention"] == model.notices and len(model.notices) == 1
    clock.now += DAY
    assert (await complete(daemon)).text == "Fine."


async def test_a_restart_forgets_neither_spending_nor_the_telling(clock, model, project):
    configure(side_calls={"daily_tokens": 1100})
    for _ in range(2):
        async with app.running(clock) as daemon:
            caller = Caller(daemon, model)
            await caller.call("initialize", directory=str(project), side_calls=True)
            caller.client.host = "pi"
            with pytest.raises(Unavailable, match="cap"):
                for _ in range(2):
                    await complete(daemon)
    assert (len(model.calls), len(model.notices)) == (1, 1)


async def test_a_project_cannot_raise_the_cap_or_choose_an_endpoint(daemon, project):
    (project / "magic-context.jsonc").write_text(
        '{"side_calls": {"daily_tokens": 99999999999, "endpoint": {"url": "http://x.invalid", "model": "m"}},'
        ' "dreamer": {"model": "a/b", "allow_hosts": ["localhost"], "tasks": {"verify": {"schedule": "* * * * *"}}}}'
    )
    assert daemon.config.get(str(project)) == daemon.config.get()


async def test_a_key_pasted_with_a_line_break_is_kept_out_of_errors(daemon, serve):
    use(await serve(lambda _: web.Response(status=401, text="Bad key sesame.")), api_key="sesame\n")
    with pytest.raises(Failed, match="Bad key …"):
        await complete(daemon)
