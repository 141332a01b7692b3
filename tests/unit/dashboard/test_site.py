import asyncio
import html
import logging
import re
import socket
import subprocess
import sys
from decimal import Decimal

import pytest

from magic_context import logs
from magic_context.dashboard import service
from magic_context.errors import UserError
from magic_context.memory import notes
from magic_context.memory.versions import Stamp
from tests.dashboard import sample

LIST = {"jsonrpc": "2.0", "id": 1, "method": "project.list"}


async def test_only_the_token_opens_it_and_becomes_a_strict_cookie(stranger, address):
    for path in ("/", "/mem", "/static/frame.css", "/nowhere", "/?token=", "/?token=wrong", "/?token=é"):
        assert (await stranger.get(path)).status == 401, path
    assert (await stranger.post("/rpc", json=LIST)).status == 401
    opened = await stranger.get(address.relative())
    [cookie] = opened.cookies.values()
    assert (address.host, cookie["samesite"], cookie["httponly"]) == ("127.0.0.1", "Strict", True)
    assert address.query["token"] not in await opened.text()
    policy = (await stranger.get("/mem", raise_for_status=True)).headers["Content-Security-Policy"]
    assert "script-src 'self';" in policy and "unsafe" not in policy


async def test_a_foreign_host_or_origin_is_refused_despite_the_cookie(browser, address):
    origins = ("http://example.com", "null", "http://127.0.0.1:1", f"https://127.0.0.1:{address.port}")
    for headers in ({"Host": f"example.com:{address.port}"}, *({"Origin": origin} for origin in origins)):
        assert (await browser.get("/", headers=headers)).status == 403
        assert (await browser.post("/rpc", json=LIST, headers=headers)).status == 403
    assert (await browser.post("/rpc", json=LIST, headers={"Origin": str(address.origin())})).status == 200


async def test_rpc_serves_the_method_table(browser, host):
    async def answer(**sent):
        return await (await browser.post("/rpc", **sent)).json()

    assert (await answer(json=LIST))["result"] == await host.call("project.list")
    assert (await answer(json=LIST | {"method": "workspace.create", "params": {"name": "ours"}}))["result"]
    calls = [LIST | {"method": "nothing"}, LIST | {"method": "ledger.session"}]
    calls.append(LIST | {"method": "ledger.session", "params": {"id": 5}})
    assert [reply["error"]["code"] for reply in await answer(json=calls)] == [-32601, -32602, -32000]
    assert (await answer(data=b"{\xff"))["error"]["code"] == -32700


async def test_every_link_leads_to_a_page(browser, host, project):
    await sample.remember(host)
    await sample.session(host, 4)
    for subject, value in (("staging", "eu-west-1"), ("the staging", "us-east-1")):
        await host.call("memory.add", subject=subject, predicate="region", object=value, scope=value)
    await host.call("note.add", content="Ship it", condition="When out.txt exists")
    await host.call("primer.add", question="How do we ship?", answer="Push a tag.")
    await host.call("workspace.create", name="ours", directories=[str(project)])
    waiting, done = {"/search?q=ship+invoices+decimal", "/mem/merge?ids=1&ids=2"}, set()
    while waiting:
        done.add(path := waiting.pop())
        response = await browser.get(path)
        assert response.status == 200, path
        waiting |= set(map(html.unescape, re.findall(r'(?:href|src)="(/[^"#]*)', await response.text()))) - done
    assert {"/sessions/1/seen", "/sessions/1/requests", "/sessions/1/handoff"} <= done
    assert {"/logs", "/mem/team", "/mem/work", "/projects", "/models"} <= {path.partition("?")[0] for path in done}


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nowhere", 404, "no such page"),
        ("/sessions/9", 404, "no session 9"),
        ("/sessions/nine", 400, "whole number"),
        ("/mem/99999999999999999999", 400, "whole number"),
        ("/mem?project=gone", 400, "no project"),
        ("/mem?status=odd", 400, "status"),
        *((f"/{name}?page=7", 200, "no page 7") for name in ("mem", "sessions", "notes", "dreamer", "mem/primers")),
        ("/dreamer/runs/3", 404, "no run 3"),
        ("/search?q=%00%22(", 200, "Nothing found"),
    ],
)
async def test_a_bad_address_says_what_is_wrong(browser, path, status, words):
    response = await browser.get(path)
    assert response.status == status and words in await response.text()


async def test_a_refused_form_keeps_what_was_typed(browser, host):
    [project] = await host.call("project.list")
    form = {"do": "memory.add", "form": "memory", "project": project["id"], "content": "A long thought."}
    for wrong in ({"importance": "high"}, {"importance": "500"}, {"do": "daemon.stop"}):
        response = await browser.post("/mem", data=form | wrong)
        assert response.status == 409 and "A long thought.</textarea>" in await response.text()
    assert (await host.call("memory.list"))["total"] == 0


async def test_a_form_that_is_sent_twice_is_carried_out_once_and_both_answers_say_so(browser, host):
    async def send(form):
        return await (await browser.post("/mem/workspaces", data=form)).text()

    form = {"do": "workspace.create", "name": "ours", "after": 0}
    for answer in await asyncio.gather(send(form), send(form)):
        assert "Created the workspace ours" in answer and 'name="after" value="1"' in answer
    assert "already a workspace" in await send(form | {"after": 1})


async def test_a_note_links_only_to_a_session_that_is_there_and_a_ready_one_awaits_no_check(browser, host, daemon):
    [project], stamp = await host.call("project.list"), Stamp("agent", 1)
    note = await daemon.store.write(lambda: notes.add(project["id"], "Ship it", stamp, "When v2 is out", session=9))
    assert "yet to work out" in await (await browser.get("/notes")).text()
    await daemon.store.write(notes.surface, note, "It is out.", stamp)
    text = await (await browser.get("/notes")).text()
    assert "It is out." in text and "yet to work out" not in text and "/sessions/9" not in text


async def test_a_failed_request_looks_failed_leads_to_its_log_line_and_teaches_a_limit(browser, host, monkeypatch):
    async def read(path):
        return await (await browser.get(html.unescape(path))).text()

    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    logs.start()
    await sample.session(host, 4)
    error = "prompt is too long: 160000 tokens > 150000 maximum"
    await host.call("session.report", session="sample-0", error=error, status=400)
    for path in ("/sessions/1", "/sessions/1/requests", "/sessions/1/seen"):
        text = await read(path)
        assert "Too many tokens (HTTP 400)" in text
        line = re.search(r'id="failure".*?</li>', await read(re.search(r'"(/logs[^"]*)#failure"', text)[1]), re.DOTALL)
        assert "request failed session=1" in line[0]
    assert "1 failed request" in await read("/sessions")
    assert "sample/model has a window of 150,000 tokens" in await read("/models")
    forgotten = await browser.post("/models", data={"do": "models.forget", "model": "sample/model", "fact": "window"})
    assert "150,000 tokens</strong>" not in await forgotten.text()
    logging.getLogger().handlers[0].close()


async def test_the_bill_adds_up_and_says_what_its_dollars_cover(browser, host, monkeypatch):
    await sample.session(host, 150)
    monkeypatch.delitem(sample.MODEL, "prices")
    await sample.session(host, 4, seed=1)
    for path in ("/sessions/1", "/"):
        text = await (await browser.get(path)).text()
        table = re.search(r'class="bill".*?</table>', text, re.DOTALL)[0].replace(",", "").replace("−", "-")
        cells = [Decimal(cell) for cell in re.findall(r'<td class="number">(.*?)</td>', table.replace("$", ""))]
        for *parts, total, alone, saved, replies, whole in (cells[::2], cells[1::2]):
            assert (sum(parts), alone - total, total + replies) == (total, saved, whole) and all(parts[:3])
        assert ("Dollars cover only" in text) == (path == "/")


async def test_an_edit_of_a_note_that_has_left_the_page_is_not_lost(browser, host):
    note = await host.call("note.add", content="Ship it")
    form = {"do": "note.edit", "form": "note-1", "project": note["project"], "id": 1, "version": 1}
    assert "Saved note #1" in await (await browser.post("/notes", data=form | {"content": "Ship it soon"})).text()
    await host.call("note.dismiss", id=1)
    response = await browser.post("/notes", data=form | {"version": 2, "content": "Ship it on Friday"})
    assert response.status == 409 and (await response.text()).count("Ship it on Friday</textarea>") == 1


async def test_it_keeps_the_daemon_alive_only_while_it_is_used(daemon, browser, monkeypatch):
    assert daemon.get(service.Dashboard).keeps_alive()
    monkeypatch.setattr(service, "RECENT", 0)
    assert not daemon.get(service.Dashboard).keeps_alive()


async def test_a_port_in_use_is_named_and_a_look_from_elsewhere_adds_no_project(host, address, home):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="Choose another"):
        await host.call("dashboard.open", port=taken.getsockname()[1])
    assert (await host.call("dashboard.open", directory=str(home)))["url"] == str(address)
    assert len(await host.call("project.list")) == 1


def test_the_web_libraries_are_not_imported_until_they_are_needed():
    code = "import sys, magic_context.server.methods.dashboard; print({'aiohttp', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
