import json
import resource

from magic_context.sessions import workdir
from magic_context.sessions.tree import Tree
from magic_context.transcript.message import Message, Part


def test_an_event_that_does_not_fit_on_the_disk_leaves_no_half_line(world):
    tree, limits = Tree({}), resource.getrlimit(resource.RLIMIT_FSIZE)

    def log(call, text):
        parts = Part("call", "{}", call, "bash"), Part("result", text, call, "bash")
        made = tree.extend([Message("assistant", parts[:1]), Message("tool", parts[1:])])
        workdir.log_results(1, tree.timeline, made)

    log("first", "short")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        log("second", "long " * 250_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    log("third", "short")
    events = map(json.loads, workdir.event_log(1).read_text().splitlines())
    assert [event["tool_call_id"] for event in events] == ["first", "third"]
