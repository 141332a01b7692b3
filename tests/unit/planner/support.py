"""A session that only the planner sees: no daemon, store or provider, so a test of one rule takes milliseconds."""

import itertools
import json
from collections import defaultdict

from msgspec.structs import replace

from magic_context.history.compartment import Compartment
from magic_context.planner import stand_ins
from magic_context.planner.edits import edits
from magic_context.planner.keep.needs import eager_target, usual_target
from magic_context.planner.plan import plan
from magic_context.planner.positions import START, after_message
from magic_context.planner.rewrite.rebuild import rebuild
from magic_context.planner.situation import Cause, Intent, Meter, Molt, Situation, Terms
from magic_context.planner.state import State
from magic_context.planner.view import View
from magic_context.sessions.tree import Tree
from magic_context.transcript import edits as edit_kinds
from magic_context.transcript.activity import ToolUse
from magic_context.transcript.message import Media, Message, Part
from magic_context.transcript.routes import Route
from magic_context_adapters.pi import PI

TOOLS = {**PI.tools, "patch": ToolUse("edit"), "fetch": ToolUse("fetch", subject=("url",))}
ROUTES = (
    Route("a mode", "instruction", pattern="^MODE ON", topic="mode"),
    Route("the end of a mode", "revocation", pattern="^MODE OFF", topic="mode"),
    Route("a hint", "instruction", pattern="^THIS TURN", topic="turn", for_one_turn=True),
    Route("a plan", "instruction", kind="result", tool="approve", topic="plan"),
    Route("a folder's rules", "instruction", kind="result", pattern="(?P<text><rules>.*</rules>)", forgeable=True),
    Route("a relayed prompt", "user", kind="result", pattern="<user>(?P<text>.*)</user>", forgeable=True),
    Route("an answer", "user", kind="result", tool="ask"),
)
TERMS = Terms("mock/main", 200_000, 0, read=0.1, write=1.25, output=5, ttl=0, marked=False, reasoning="strip")
FLUSH = Intent(Cause.FLUSH, full=True, flush=True)
IMAGE = Media("image/png", "A" * 1000)


def prose(tokens, name="text"):
    """Ten tokens to a line, by any count. No two lines are alike."""
    return "\n".join(f"{name} has line {number} ".ljust(39, "-") for number in range(tokens // 10))


def read(path, text, **span):
    return "read", {"path": path, **span}, text


def edit(path, old, new="a line that the agent wrote"):
    return "edit", {"path": path, "oldText": old, "newText": new}, "Edited."


def write(path, text):
    return "write", {"path": path, "content": text}, "Written."


def bash(command, output=""):
    return "bash", {"command": command}, output


class Talk:
    """Options are fields of `Terms` or of `Situation`. Nothing is planned until `ask` or `flush`."""

    def __init__(self, prompt="Work.", **options):
        self.tree, self.view, self.meter = Tree(TOOLS, routes=ROUTES), View(), Meter()
        self.timeline, self.situation, self._serial = self.tree.timeline, Situation(TERMS, now=1), itertools.count()
        self.set(**options)
        self.say(prompt)
        self.ask()

    def set(self, **options):
        terms = {name: options.pop(name) for name in Terms.__struct_fields__ if name in options}
        self.situation = replace(self.situation, terms=replace(self.situation.terms, **terms), **options)

    def say(self, text, *more):
        self.tree.extend([Message("user", (Part("text", text), *more))])
        return self.timeline.steps[-1]

    def tell(self, text, replaceable=False):
        """The host's own words."""
        self.tree.extend([Message("user", (Part("context", text, replaceable=replaceable),))])
        return self.timeline.steps[-1]

    def reply(self, *calls, text="", thought="", error=False, media=()):
        """A call is (tool, arguments, result)."""
        parts, results = [Part("reasoning", thought)] if thought else [], []
        parts += [Part("text", text)] if text else []
        for tool, arguments, result in calls:
            call_id = f"call_{next(self._serial)}"
            parts.append(Part("call", json.dumps(arguments), call_id, tool))
            results.append(Message("tool", (Part("result", result, call_id, tool, error, media),)))
        self.tree.extend([Message("assistant", tuple(parts)), *results])
        return self.timeline.steps[-1]

    def work(self, steps, tokens=10, asking=False):
        for _ in range(steps):
            number = next(self._serial)
            self.reply(bash(f"echo {number}", prose(tokens, f"job {number}")))
            if asking:
                self.ask()

    def push_back(self):
        """Two more replies, after which no earlier step is recent."""
        self.work(1, 3100)
        self.work(1)

    def move_on(self, steps=40):
        """A change to another file and further replies, for which all that came before is idle."""
        self.reply(write(f"other{next(self._serial)}.txt", "x"))
        self.work(steps - 2)
        self.push_back()

    def summarise(self, step, summary="Work was done."):
        """The historian has covered all up to this step."""
        ready = self.situation.compartments
        self.set(compartments=[*ready, Compartment(ready[-1].end + 1 if ready else 1, step.end, "Work", summary)])

    @property
    def state(self):
        is_new = self.timeline.head > self.meter.head
        return State(self.timeline, self.view, self.meter, replace(self.situation, is_new=is_new))

    @property
    def needs(self):
        return usual_target(self.state).needs

    def ask(self, *intents, **once):
        """Requests that the test has skipped count as made, so only the last step is news."""
        answered = self.timeline.end_before(self.timeline.steps[-1].ordinal)
        self.meter = replace(self.meter, head=max(self.meter.head, answered))
        decision = plan(self.timeline, self.view, self.meter, replace(self.state.situation, intents=intents, **once))
        self.view, self.meter = decision.view, decision.meter
        return decision

    def flush(self):
        self.ask(FLUSH)
        return self.text

    def rebuild(self, after=None):
        """Fold all that can be, and leave everything up to the step `after` as it is."""
        boundary = after_message(after.end) if after else START
        self.view = rebuild(self.state, eager_target(self.state), boundary)
        return self.text

    def drop(self, step, cause=Cause.DROP):
        hidden = {part.tag: stand_ins.dropped(part.tag, None) for part, _ in step.hideable()}
        return self.ask(Intent(cause, hidden))

    def shows(self, step):
        return step in self.state.steps

    @property
    def text(self):
        """All that the model reads."""
        entries, at, cut = self.timeline.entries, defaultdict(list), set()
        indexes = {entry.ordinal: index for index, entry in enumerate(entries)}
        for each in edits(self.timeline, self.view, indexes, len(entries)):
            if isinstance(each, edit_kinds.Cut):
                cut.update(range(each.message, each.end))
            else:
                at[each.message, getattr(each, "part", None)].append(each)
        found = []
        for index in range(len(entries) + 1):
            found += [each.text for each in at[index, None]]
            parts = entries[index].message.parts if index < len(entries) and index not in cut else ()
            found += [_edited(part.text, at[index, number]) for number, part in enumerate(parts)]
        return "\n".join(found)


def _edited(text, changes):
    for change in changes:
        match change:
            case edit_kinds.Remove():
                text = ""
            case edit_kinds.Replace():
                text = change.text
            case edit_kinds.Prefix():
                text = change.text + text
            case edit_kinds.Suffix():
                text += change.text
    return text


def tag(step):
    return step.hideable()[0][0].tag


def molt(talk, keep_last=0, keep=(), handoff="Next: the docs."):
    step = talk.reply(("context", {"action": "molt", "summary": handoff}, prose(100, "receipt")))
    talk.ask(Intent(Cause.MOLT, molt=Molt(handoff, keep_last, tuple(each.ordinal for each in keep))))
    return step
