"""Heeded: what the user said, by any route, and what the host said once, stay in view for as long as they hold."""

import re

import pytest

from tests.conformance.support import on_hosts
from tests.rig.hosts.claude_code import MAIN, SMALL
from tests.rig.sandbox import write
from tests.rig.script import call
from tests.rig.users import USERS, User

PLAN = "# The plan\nFirst grease the flywheel, then tighten the belt."
TABS = "In this folder, use tabs."
FOLDER_RULES = f"{'Be kind. ' * 40}\n{TABS}\n{'Be brief. ' * 40}"  # too long for a summary to quote


@pytest.fixture(autouse=True)
def impatient(sandbox):
    """Or a short session would keep these texts like any other that is not yet old."""
    sandbox.configure(compaction={"strategy": "thrifty"})


def work_on(host):
    """Steps that are folded away. Returns every request from their start, the last one after a forced rebuild."""
    before = len(host.model.requests)
    counting = [host.shell(f"seq -f 'this is number %g' {n} 700") for n in range(3)]
    # Results may already be placeholders at the flush. A call is never shortened, so this one makes all before it old.
    long_call = host.shell(f"true {' '.join(map(str, range(2000)))}")
    host.turn("Count.", *counting, long_call, *(host.shell(f"echo {n}") for n in range(4)))
    for text in ("Is that all?", "Thanks."):  # the last few prompts stay in any case
        host.turn(text)
    host.command("/ctx-flush")
    assert counting[0]["id"] not in host.turn("Go on.")[-1].results, "nothing was folded"
    return host.model.requests[before:]


def missing(requests, *texts):
    return [text for text in texts if any(text not in request.text for request in requests)]


@on_hosts()
def test_the_users_words_by_every_route_and_a_skill_stay(host):
    user = USERS.get(host.name, User)(host)
    said = ["Never touch the vendor folder.", "Shall I use A, tabs, or B, spaces?", "B, and no."]
    steps = []
    if asking := user.answers("Which colour for the shed?", "Neither: make it green"):
        steps.append(asking)
        said += ["Which colour for the shed?", "Neither: make it green"]
    if refused := user.refuses("Make no files before lunch"):
        steps.append(refused)
        said.append("Make no files before lunch")
    if host.name in USERS:
        skill = "\n".join(f"Rule {n}: deploy only when the moon is in house {n}." for n in range(30))
        steps.append(user.install_skill("deploy", skill))
        said.append(skill.splitlines()[15])
        user.install_skill("review", "Read every diff twice.")
    host.start()
    host.model.play(*steps, host.shell("echo on"), said[1])
    host.prompt(said[0])
    host.turn(said[2])
    if hasattr(user, "naming_skill"):
        host.turn(user.naming_skill("review", "Start with the parser."))
        said += ["Read every diff twice.", "Start with the parser."]
    assert not missing(work_on(host), *said)


@on_hosts(only=("claude",))
@pytest.mark.parametrize("model_id", [MAIN, SMALL])  # the second gets its reminders inside results
def test_claude_codes_plan_tasks_tools_and_instruction_files_stay(host, model_id):
    def write_plan(request):
        return call("Write", file_path=re.search(r"/\S+/plans/\S+\.md", request.text)[0], content=PLAN)

    USERS[host.name](host)
    host.model_id, host.tools = model_id, host.tools + ",ToolSearch,TaskCreate,TaskUpdate"
    host.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    write(host.project / "CLAUDE.md", "Never touch the vendor folder.")
    write(host.project / "lib/CLAUDE.md", FOLDER_RULES)
    write(host.project / "lib/code.txt", "some code\n" * 300)
    host.start()
    host.control("set_permission_mode", mode="plan")
    load = call("ToolSearch", query="select:ExitPlanMode,TaskCreate,TaskUpdate")
    task = call("TaskCreate", subject="Find the belt", description="Soon")
    host.turn("Make a plan.", load, write_plan, call("ExitPlanMode"), task, host.read("lib/code.txt"))
    requests = work_on(host)
    assert not missing(requests, PLAN, "vendor folder", TABS, "Find the belt")
    assert not missing(requests, '"tool_name":"TaskUpdate"')
    last = requests[-1].text
    assert last.rfind("You have exited plan mode") > last.rfind("Plan mode is active") > 0


@on_hosts(only=("omp",))
def test_omps_approved_plan_stays_and_plan_mode_ends(host):
    USERS[host.name](host).options += ["--plan-yolo", "--plan-yolo-into", "mock/main"]
    host.start()
    path = "local://belt-plan.md"
    proposal = call("write", path="xd://propose", content="belt")
    planning, *_ = host.turn("Make a plan.", call("write", path=path, content=PLAN), proposal, host.read(path))
    assert "Plan mode active" in planning.text
    requests = work_on(host)
    assert not missing(requests, "Plan approved", PLAN.splitlines()[-1])
    assert "Plan mode active" not in requests[-1].text


@on_hosts(only=("opencode1", "opencode2"))
def test_opencodes_plan_mode_holds_until_it_ends_and_a_subfolders_instructions_stay(host):
    user = USERS[host.name](host)
    host.env["OPENCODE_EXPERIMENTAL_PLAN_MODE"] = "1"  # otherwise version 1 repeats it with every prompt
    active = "Plan mode is active" if host.name == "opencode1" else "You are in Plan mode"
    write(host.project / "lib/AGENTS.md", FOLDER_RULES)
    write(host.project / "lib/code.txt", "some code\n" * 300)
    host.start()
    user.switches_to("plan")
    host.turn("Make a plan.", host.read("lib/code.txt"))
    assert not missing(work_on(host), active, TABS)
    user.switches_to("build")
    for request in work_on(host):
        assert not re.search(f"(?si){active}(?!.*no longer in (read-only|plan) mode)", request.text)
    assert active not in request.text
