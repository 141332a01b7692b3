"""What a query finds, and in what order."""

import json
import random
from datetime import datetime

import pytest

from magic_context.search import dates
from magic_context.search.hits import Document
from magic_context.transcript.message import Message, Part

FOUND_BY = {
    "数据库连接池已经满了": ["连接", "连接池", "池", "为什么连接池满了"],
    "設定ファイルを読み込めません": ["ファイル", "設定", "ﾌｧｲﾙ"],
    "ฐานข้อมูลไม่ตอบสนอง": ["ข้อมูล"],
    "데이터베이스가 느립니다": ["데이터베이스"],
    "डेटाबेस धीमा है": ["डेटाबेस"],
    "Ошибка подключения": ["ОШИБКА"],
    "Le café de Zoë à Łódź, Straße": ["cafe", "zoe", "lodz", "strasse", "cafe\u0301"],
    "a naive resume": ["naïve résumé"],
    "call getUserName first": ["UserName", "username", "get_user_name", "getusername", "user name"],
    "raise MAX_RETRY_COUNT": ["retry", "maxRetryCount", "retrycount"],
    "the XMLHttpRequest shim": ["xml", "HttpRequest", "xmlhttprequest"],
    "OAuth authentication": ["oauth", "authent"],
    "see src/billing/invoice-mailer.ts:42": ["invoice-mailer.ts", "src/billing", "C:\\src\\billing"],
    "TypeError: Cannot read properties of undefined (reading 'map')": ["undefined (reading 'map')", "typeerror"],
    "ported to C++ and C#": ["c++", "C#"],
    "reverted in 3fa9c1d27be04": ["3fa9c1d"],
    "\x1b[31mEADDRINUSE\x1b[0m": ["eaddrinuse"],
    "to be or not to be": ["to be or not to be"],
    "she bought two mice": ["buy a mouse"],
    "use a?.[0] ?? b, 100%": ["?.[", "??", "%"],
    "the deserializer": ["serializ"],
    "rotated at 2023-02-17T10:00": ["2023-02-17"],
    "shipped 🚀": ["🚀"],
}


def at(*date):
    return datetime(*date).timestamp()


def result(text, tool="bash"):
    return Message("tool", (Part("result", text, "1", tool),))


async def test_words_are_found_however_they_are_written(history):
    for text in FOUND_BY:
        await history.add(text)
    first = {query: (await history.texts(query))[:1] for queries in FOUND_BY.values() for query in queries}
    assert first == {query: [text] for text, queries in FOUND_BY.items() for query in queries}


async def test_no_query_is_a_syntax_error(history):
    await history.add("alpha and beta")
    pieces = [
        *"\"'*^:(){}-+#?_\0\\% ",
        "AND",
        "NEAR(",
        "NOT",
        "terms:",
        "\u0301",
        "中",
        "٣",
        "²",
        "31 February",
        "0 may",
        "2024-00",
    ]
    seeded = random.Random(1)
    for _ in range(60):
        noise = "".join(seeded.choices(pieces, k=seeded.randrange(1, 7)))
        await history.search(noise)
        assert await history.texts(f"{noise} alpha") == ["alpha and beta"], noise
    assert await history.texts("alpha " + " ".join(f"w{n}x" for n in range(5000))) == ["alpha and beta"]


async def test_tool_calls_and_their_output_are_found_but_not_echoes_or_summaries(history):
    call = Part("call", json.dumps({"command": "cd app\nmigrate --zebra"}), "1", "bash")
    await history.add(
        Message("assistant", (Part("reasoning", "thoughts"), call)),
        result("zebra table is locked"),
        Message("assistant", (Part("call", '{"query": "zebra"}', "2", "ctx_search"),)),
        result("ordinal 2: zebra table is locked", "mcp__magic-context__ctx_search"),
        Message("assistant", (Part("call", '{"query": "zebra"}', "3", "get_context"),)),
        Message("tool", (Part("result", "zebra table is locked, from a host that names no tool", "3"),)),
        Message("summary", (Part("text", "We spoke of a zebra."),)),
    )
    assert {(hit.ordinal, hit.detail) for hit in await history.hits("zebra")} == {(1, "tool bash"), (2, "tool bash")}
    assert await history.texts("migrate") == ["bash cd app\nmigrate --zebra"]


@pytest.mark.parametrize("query", ["zebra", "ebra"])
async def test_a_text_that_a_session_repeats_is_one_hit(history, query):
    await history.add("a zebra > 1", "a zebra < 1", "a zebra > 1", "a zebra > 1")
    await history.add("a zebra > 1")
    assert sorted(await history.texts(query, limit=3)) == ["a zebra < 1", "a zebra > 1", "a zebra > 1"]


async def test_what_the_host_adds_is_found_and_its_reminders_only_once(history):
    def turn(said, *added):
        return Message("user", (*(Part("context", text) for text in added), Part("text", said)))

    await history.add(turn("Look at @a.txt", "Keep the todo list short.", "a.txt: the quokka lives here"))
    for n in range(3):
        await history.search("index what there is")
        latest = await history.add(*(turn("Go on.", "Keep the todo list short.", f"{n}{m} tokens left") for m in "12"))
    await history.add("My todo is a long one, of many tokens.")
    assert [(hit.detail, hit.text) for hit in await history.hits("quokka")] == [
        ("host", "a.txt: the quokka lives here")
    ]
    assert await history.texts("short sleeves") == ["Keep the todo list short."]
    assert await history.texts("look") == ["Look at @a.txt"]
    for word in ("todo", "tokens"):
        assert [(hit.detail, hit.session) for hit in await history.hits(word)] == [
            ("user", latest + 1),
            ("host", latest),
        ]


async def test_a_result_has_its_tools_name_and_not_the_reminder_after_it(history):
    reminder = "<system-reminder>\nMind the malware.\n</system-reminder>"
    for word in ("zebra", "yak"):
        call = Message("assistant", (Part("call", "{}", "1", "Read"),))
        await history.add(call, Message("tool", (Part("result", f"{word}\n\n{reminder}", "1"),)))
    assert [(hit.detail, hit.text) for hit in await history.hits("zebra")] == [("tool Read", "zebra")]
    assert await history.texts("malware") == [reminder]


async def test_a_long_message_is_one_hit_that_shows_the_match(history):
    filler = "".join(f"step {n} passed\n" for n in range(3000))
    text = f"{filler}FATAL: quota exceeded for tenant\n{filler}"
    await history.add(result(text))
    for width in (100, 400, 2000):
        (hit,) = await history.hits("quota exceeded", width=width)
        assert "quota exceeded" in hit.text and hit.text in text
        assert width - 40 < len(hit.text) <= width
        assert hit.excerpt == f"…{hit.text}…"
    assert len(await history.hits("passed")) == 1


async def test_a_message_is_whole_up_to_the_width(history):
    text = ("word " * 399 + "zebra")[:2000]
    await history.add(text)
    assert await history.texts("zebra") == [text]


async def test_an_answer_is_found_by_the_words_of_its_question(history):
    await history.add("Which port does staging listen on?", "8443, since the move.", "Fine.", "Good.", "Bye.")
    hits = await history.hits("staging port number")
    answer = next(hit for hit in hits if hit.ordinal == 2)
    assert not answer.matched and answer.why["neighbours"] > 0
    assert 5 not in [hit.ordinal for hit in hits]
    assert [hit.ordinal for hit in await history.hits("staging")] == [1]


async def test_the_words_in_order_beat_the_same_words_apart(history):
    await history.add("the connection was fine but the pool timed out", time=2)
    await history.add("the connection pool timed out but was fine", time=1)
    assert (await history.texts("connection pool"))[0].startswith("the connection pool")


async def test_a_rare_word_is_found_among_many_common_ones(history, monkeypatch):
    monkeypatch.setattr("magic_context.search.candidates._SCANNED", 20)
    await history.add("the build failed with ENOSPC", *(f"the build failed again, try {n}" for n in range(200)))
    assert (await history.texts("why has the build failed with enospc"))[0] == "the build failed with ENOSPC"


async def test_a_date_in_the_query_prefers_that_time(history):
    history.daemon.clock = lambda: at(2024, 6, 11, 9)
    await history.add("We deployed the parser.", time=at(2024, 3, 5, 12))
    await history.add(*(f"Deployed, deployed {n}." for n in range(160)), time=at(2024, 5, 1))
    await history.add("We deployed the mailer.", time=at(2024, 6, 10, 12))
    for query in ("deployed on 5 March", "deployed in March 2024", "2024-03-05 deployed", "deployed 3 months ago"):
        assert (await history.texts(query))[0] == "We deployed the parser.", query
    assert await history.texts("what did we do yesterday?") == ["We deployed the mailer."]


@pytest.mark.parametrize("query", ["we may march on", "port 2024", "2023-45-99", "version 1.2.2020"])
def test_not_everything_is_a_date(query):
    assert dates.period(query, at(2024, 6, 11)) is None


async def test_who_said_it_counts(history):
    await history.add("Use tabs there.", "Use spaces there.")
    assert (await history.texts("what did I say to use"))[0] == "Use tabs there."
    assert (await history.texts("what did you say to use"))[0] == "Use spaces there."


async def test_a_memory_comes_before_talk_and_copies_come_last(history):
    for day in range(3):
        await history.add(f"day {day}", result("cache keys expire"))
    await history.add(result("cache warmed, and its keys rotated"))
    hits = await history.hits("cache keys", documents=[Document("memory", 7, "cache keys expire hourly")])
    assert (hits[0].source, hits[0].id) == ("memory", 7)
    assert ["repeat" in hit.why for hit in hits] == [False, False, False, True, True]
    assert all(sum(hit.why.values()) == pytest.approx(hit.score, abs=0.001) for hit in hits)


async def test_coverage_tells_a_match_from_a_stray_word(history):
    await history.add("the invoice mailer retries")
    assert (await history.hits("invoice mailer"))[0].coverage == 1
    assert (await history.hits("invoice for my volcano holiday"))[0].coverage < 0.4
