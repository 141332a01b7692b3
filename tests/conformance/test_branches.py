from tests.conformance.support import Output, on_hosts, ours, rebuilds
from tests.rig.script import call


@on_hosts("undo")
def test_undo_past_a_drop_brings_the_content_back(host):
    host.start()
    log = Output(host, "log")
    shown = host.turn("Look at the log.", log.call)[-1]
    assert log.is_dropped(host.turn("Tidy up.", log.drop)[-1])
    host.undo()
    [request] = host.turn("Keep it after all.")
    assert "Tidy up." not in request.text
    assert log.text in request.results[log.id]
    assert not rebuilds([shown, request])


@on_hosts("fork")
def test_a_fork_inherits_the_view_and_its_originals(host):
    host.start()
    log, other = Output(host, "log"), Output(host, "other")
    parent = host.turn("Look at the logs.", log.call, other.call, log.drop)[-1]
    host.fork()
    first, *_, last = host.turn("Try another way.", other.drop, log.expand)
    assert log.is_dropped(first)
    assert first.text.startswith(parent.text)
    assert other.is_dropped(last)
    assert log.text in last.last_result


@on_hosts("compact")
def test_manual_compaction_brings_nothing_back_and_loses_nothing(host):
    host.start()
    log = Output(host, "log")
    host.turn("Look at the log.", log.call, log.drop)
    for n in range(3):
        before = host.turn(f"Read batch {n}.", *(Output(host, f"batch{n}-{m}", 20_000).call for m in range(2)))[-1]
    host.compact()
    first, last = host.turn("What did the log say?", log.expand)
    assert first.tokens < before.tokens
    assert log.needle not in first.text
    assert log.text in last.last_result
    assert not rebuilds([first, last])


@on_hosts("subagent")
def test_a_subagent_has_its_own_tags_and_view(host, model):
    host.start()
    mine, theirs = Output(host, "mine"), Output(host, "theirs")
    child = model.lane("SUBTASK", theirs.call, theirs.drop, theirs.expand, host.finish_subagent())
    parent = host.turn("Delegate it.", mine.call, host.subagent("SUBTASK: look at the log."))
    assert {"ctx_reduce", "ctx_expand"} <= ours(child[0])
    assert theirs.is_dropped(child[2])
    assert theirs.text in child[3].last_result
    assert mine.text in parent[-1].results[mine.id]
    assert not rebuilds(parent)

    own = host.turn("And yours?", call("ctx_expand", tag=parent[-1].tag_of(mine.needle)))[-1]
    assert mine.text in own.last_result
