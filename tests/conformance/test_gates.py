from tests.conformance.support import Output, on_hosts, ours, rebuilds, tagged
from tests.rig.request import compact
from tests.rig.script import call

DEFAULT = {"ctx_reduce", "ctx_expand", "ctx_note", "ctx_memory", "ctx_search", "context", "get_context"}
OFF = {"enabled": False}


def fixed(request):
    return request.system + compact(request.body["tools"])


@on_hosts()
def test_switches_change_the_tool_list_only_when_the_host_restarts(host, sandbox):
    host.start()
    first = host.turn("Look at the log.", Output(host, "log").call)[-1]
    assert ours(first) == DEFAULT
    assert tagged(first)
    note = first.tools["ctx_note"]["input_schema"]
    assert "surface_condition" in note["properties"]
    assert "surface_condition" not in note.get("required", ())

    sandbox.configure(compaction=OFF, smart_notes=OFF, memory={"remember_tool": True})
    sandbox.kill_daemon()  # even a new daemon, which has never seen the old file, leaves this host its switches
    [unchanged] = host.turn("Go on.")
    assert not rebuilds([first, unchanged])
    if "commands" in host.can:
        assert "restart" in host.command("/ctx-status").lower()

    host.restart()
    stale = call("ctx_note", action="write", content="Bump the zeppelin.", surface_condition="When v2 is tagged")
    restarted = host.turn("Go on.", stale, call("ctx_note", action="read", filter="all"))
    assert ours(restarted[0]) == DEFAULT - {"ctx_reduce"} | {"remember"}
    assert "ctx_reduce" not in fixed(restarted[0])
    assert "surface_condition" not in fixed(restarted[0])
    assert not tagged(restarted[-1])
    assert "zeppelin" not in restarted[-1].last_result
    assert not rebuilds(restarted)

    sandbox.configure(memory=OFF, context_tool=OFF)
    host.restart()
    [last] = host.turn("Go on.")
    assert ours(last) - {"get_context"} == {"ctx_reduce", "ctx_expand", "ctx_note", "ctx_search"}
    assert "ctx_memory" not in fixed(last)
    assert tagged(last)


@on_hosts("deny")
def test_denying_the_drop_tool_hides_tags_and_reminders(host):
    host.denied = ("ctx_reduce",)
    host.start()
    requests = host.turn("Look at the logs.", *(Output(host, f"log{n}", 24_000).call for n in range(7)))
    assert ours(requests[0]) == DEFAULT - {"ctx_reduce"}
    assert "ctx_reduce" not in requests[0].system
    assert not any("ctx_reduce" in request.text for request in requests)
    assert not tagged(requests[2])


@on_hosts()
def test_opting_out_leaves_the_host_as_it_was_and_stores_nothing(host, sandbox):
    def check_untouched(name):
        host.start()
        log = Output(host, name)
        request = host.turn("Look at the log.", log.call)[-1]
        host.stop()
        assert not ours(request)
        assert not tagged(request)
        assert "ctx_" not in request.system
        stored = (path.read_bytes() for path in sandbox.data.rglob("*") if path.is_file())
        assert not any(log.needle.encode() in content for content in stored)

    host.env["MAGIC_CONTEXT_DISABLE"] = "1"
    check_untouched("disabled")

    del host.env["MAGIC_CONTEXT_DISABLE"]
    sandbox.configure(exclude_projects=[str(host.project)])
    check_untouched("excluded")
