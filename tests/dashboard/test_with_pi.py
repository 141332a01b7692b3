"""The dashboard of a real daemon, beside a real Pi."""

import json

import pytest
from playwright.async_api import expect

from tests.conformance.support import Output
from tests.dashboard.support import follow, press
from tests.rig.hosts.pi import Pi
from tests.rig.request import text_of
from tests.rig.sandbox import Sandbox, write
from tests.rig.script import ScriptedModel, call

pytestmark = pytest.mark.slow

SHOWN = "parts => parts.map(part => [part.dataset.kind, part.querySelector('pre').textContent])"


@pytest.fixture
def pi(tmp_path):
    with ScriptedModel(window=50_000) as model, Sandbox(tmp_path) as sandbox, Pi(sandbox, model) as host:
        host.setup()
        yield host
    model.check()


async def open_dashboard(page, pi):
    await page.goto(pi.sandbox.cli("dashboard", "--no-open").strip())


async def test_an_edit_reaches_a_running_session_and_the_switch_waits_for_a_restart(page, pi):
    def takes_conditions(request):
        return "surface_condition" in json.dumps(request.tools["ctx_note"])

    config = write(pi.sandbox.data / "magic-context.jsonc", '{\n  // mine\n  "smart_notes": {"enabled": true}\n}\n')
    pi.start()
    pi.turn("Remember the port.", call("ctx_memory", action="write", category="NAMING", content="The port is 8080."))
    await open_dashboard(page, pi)
    await follow(page, "Mem", "The port is 8080.")
    await page.get_by_label("Text").fill("The port is 9090.")
    await press(page, "Save")
    assert "The port is 9090." not in pi.model.requests[-1].text
    [request] = pi.turn("Which port?")
    assert "The port is 9090." in request.text and takes_conditions(request)

    await follow(page, "Smart notes")
    await page.get_by_role("switch").click()
    waiting = page.get_by_label("Hosts that need a restart")
    await expect(waiting).to_contain_text(f"pid {pi.process.pid}")
    assert config.read_text() == '{\n  // mine\n  "smart_notes": {"enabled": false}\n}\n'
    assert takes_conditions(pi.turn("Go on.")[0])
    pi.restart()
    assert not takes_conditions(pi.turn("Go on.")[0])
    await page.reload()
    await expect(page.get_by_role("switch")).not_to_be_checked()
    await expect(waiting).to_have_count(0)


def received(request):
    return [json.dumps(p.block["input"]) if p.kind == "tool_use" else text_of(p.block) for p in request.history]


async def shown(page):
    texts = []
    for kind, text in await page.locator("[data-kind]").evaluate_all(SHOWN):
        if kind == "notice":
            texts[-1] += text
        else:
            texts.append(json.dumps(json.loads(text)) if kind == "call" else text)
    return texts


async def test_what_the_model_saw_is_what_the_server_received_at_every_step(page, pi):
    first, second = Output(pi, "first"), Output(pi, "second")
    (pi.project / "odd.txt").write_bytes(b"\n\tindented\r\nWindows line\r\n&amp; </pre>")
    pi.start()
    pi.turn("Look.", call("ctx_memory", action="write", category="NAMING", content="Tables are singular."))
    pi.turn("Read both.", ["Both at once.", first.call, second.call], first.drop, pi.read("odd.txt"))
    pi.turn("Read the logs.", *(Output(pi, f"log{n}", 24_000).call for n in range(8)))
    pi.turn("Drop the other.", pi.shell("echo a wrong turn"))
    pi.undo()
    pi.turn("Another way.", first.expand)
    pi.command("/ctx-flush")
    pi.turn("After the flush.")
    pi.compact()
    pi.turn("After the host's compaction.", pi.shell("echo done"))

    await open_dashboard(page, pi)
    await follow(page, "Look.", "What the model saw")
    fates = set()
    for number, request in reversed(list(enumerate(pi.model.requests, 1))):
        await expect(page.get_by_label("Request number")).to_have_value(str(number))
        assert await shown(page) == received(request), f"request {number}"
        fates |= set(await page.locator(".fate").all_text_contents())
        if number > 1:
            await follow(page, "Previous request")
    assert fates == {"kept", "dropped", "summarised", "injected"}

    dropped = next(n for n, request in enumerate(pi.model.requests, 1) if first.is_dropped(request))
    await page.get_by_label("Request number").fill(str(dropped))
    await page.keyboard.press("Enter")
    await page.locator(".dropped[data-kind=result]").get_by_title("Open the original").first.click()
    await expect(page.locator(".message[aria-current] pre", has_text=first.needle)).to_be_visible()
