"""The user's words, as history quotes them once their step has left."""

import re
from collections.abc import Collection

from magic_context.transcript.routes import Said
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.text import escape, shorten, untag

_QUESTION_CHARACTERS = 700
_SHORT_REPLY = 80  # characters; it can hardly stand alone
_ASKS = re.compile(r"[?？][\s*_)\"']*$|\b(?:let me know|tell me|say the word|your call)\b", re.I | re.M)
_OFFERS = re.compile(r"^[^\w\n]*(?:option )?[A-C1-3][.):]", re.I | re.M)


def answer_before(timeline: Timeline, prompt: Step) -> Step | None:
    """The agent's closing words, which this prompt may be a reply to."""
    index = timeline.index_after(prompt.ordinal - 1) - 1
    while index >= 0 and not timeline.steps[index].is_reply and not timeline.steps[index].is_prompt:
        index -= 1
    answer = timeline.steps[index] if index >= 0 and not prompt.is_reply else None
    return answer if answer and answer.is_reply and not answer.items else None


def _question(answer: Step, reply: str) -> str:
    said = untag(answer.text).strip()
    ending = said[-_QUESTION_CHARACTERS:]
    if not (_ASKS.search(ending) or (len(reply) < _SHORT_REPLY and len(_OFFERS.findall(said)) > 1)):
        return ""
    if ending != said:  # the options may stand far above the question
        start = said[: -len(ending)]
        options = [shorten(start[found.start() :].strip().partition("\n")[0], 120) for found in _OFFERS.finditer(start)]
        ending = "\n".join([*options[-4:], f"… {ending}"])
    return f"You [{answer.ordinal}]: {ending}\n"


def _words(said: Said, ordinal: int) -> str:
    about = f", to your call {said.call.tool} {shorten(said.call.text, _QUESTION_CHARACTERS)}" if said.call else ""
    source = " (as reported inside a tool's result)" if said.forgeable else ""
    return f"User [{ordinal}]{source}{about}: {said.text or '[attachment]'}"


def _question_for_reply_in_view(timeline: Timeline, step: Step, in_view: Collection[int]) -> str:
    prompt = timeline.acted_on(step.ordinal)
    if prompt and prompt.ordinal in in_view and prompt.is_prompt and answer_before(timeline, prompt) is step:
        return _question(step, prompt.user_said[0].text).rstrip()
    return ""


def quote(timeline: Timeline, step: Step, in_view: Collection[int], dropped: Collection[int]) -> str:
    """The user's words, with the question that they answer unless that is in view; or a question whose reply is.

    Empty for any other step.
    """
    words = [said for said in step.user_said if said.part.tag not in dropped]
    if not words:
        return escape(_question_for_reply_in_view(timeline, step, in_view))
    answer = answer_before(timeline, step)
    question = _question(answer, words[0].text) if answer and answer.ordinal not in in_view else ""
    return escape(question + "\n".join(dict.fromkeys(_words(said, step.ordinal) for said in words)))
