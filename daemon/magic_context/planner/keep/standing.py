"""What the agent must obey, or is in the middle of. It stays however old it is, and whatever it costs."""

import itertools
from collections import Counter
from typing import NamedTuple

from magic_context.history.quotes import answer_before
from magic_context.planner import tuning
from magic_context.planner.keep.limits import Limits
from magic_context.planner.state import State
from magic_context.transcript.routes import Said
from magic_context.transcript.steps import Step
from magic_context.transcript.tokens import rough


class Standing(NamedTuple):
    steps: set[int]  # ordinals
    parts: set[int]  # tags; they are not hidden, and their steps stay


def instructions(state: State, room: int) -> list[tuple[Step, Said]]:
    """The last word on each topic, newest first.

    One that replaces or revokes another in view stays even without room, or the other would hold again.
    """
    told = [(step, said) for step in state.steps for said in step.said if said.is_standing]
    answers = (answer_before(state.timeline, step) for step in reversed(state.steps) if step.is_prompt)
    last_turn_end = next((answer.ordinal for answer in answers if answer), 0)
    times, found = Counter(said.topic for _, said in told), []
    for step, said in reversed(told):
        if not (count := times.pop(said.topic, 0)) or (said.for_one_turn and step.ordinal < last_turn_end):
            continue
        if count > 1 or (said.meaning == "instruction" and rough(said.text) <= room):
            found.append((step, said))
            room -= rough(said.text)
    return found


def _latest_exchanges(state: State, limits: Limits) -> set[int]:
    """The latest prompt; and the last few answers with their prompts, since "go ahead" may refer to any of them."""
    prompts = [step for step in state.steps if step.is_prompt]
    found, room = {step.ordinal for step in prompts[-1:]}, limits.outlines
    for prompt in itertools.islice(reversed(prompts), tuning.ANSWERS):
        answer = answer_before(state.timeline, prompt)
        if answer and (room := room - answer.fixed_tokens) >= 0:
            found |= {answer.ordinal, prompt.ordinal}
    return found


def standing(state: State, limits: Limits) -> Standing:
    view, held = state.view, instructions(state, limits.words)
    handoff = view.handoff_steps if limits.results else view.handoff_steps[-1:]
    steps = {step.ordinal for step, _ in held} | _latest_exchanges(state, limits) | set(handoff)
    parts = {said.part.tag for _, said in held if not said.is_in_output}
    parts |= {item.call.tag for step in state.steps if step.ordinal in handoff for item in step.items}
    calls = (item for step in state.steps for item in step.items)
    todos = [item for item in calls if item.kind == "todo" and item.result and not item.result.error]
    parts |= {item.call.tag for item in todos[-1:]}
    return Standing(steps, (parts | (view.pinned_tags if limits.results else set())) - {0})
