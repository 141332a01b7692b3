"""What we make of the historian's answer: a summary, and the facts that the conversation bears out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from magic_context.base import words
from magic_context.errors import UserError
from magic_context.history.compartment import Compartment
from magic_context.history.prompt import FACTS, INSTRUCTIONS
from magic_context.transcript.steps import Step
from magic_context.transcript.text import shorten, untag

MOST_CHARACTERS = 2000
MOST_FACTS = 3
_SUPPORT = 0.7  # the share of a fact's words that must have been said for us to keep its wording
_FACT = re.compile(
    r"^\W*(?:facts?\W+)?(PROJECT_RULES|ARCHITECTURE|CONSTRAINTS|CONFIG_VALUES|NAMING)\W+(.+)$", re.I | re.M
)
_EVIDENCE = re.compile(r"[\s.,;|(*—–-]*\bevidence\W*:", re.IGNORECASE)
_TITLE = re.compile(r"\A\W*title\W+(.+)\n?|\A#+ *(.+)\n?", re.IGNORECASE)
_LITTER = re.compile(
    r"^\s*(```\w*|</?\w+>|\W*facts?\W*"
    r"|\W*(facts?|done|decided|dead ends|open|tell the user)\b\W*(none|nothing|n/a)\W*)$",
    re.IGNORECASE | re.MULTILINE,
)
_FAILURE = re.compile(
    r"\A\W*((\w+ ){0,3}error\b[\"']?\s*[:.\d]|type\W+error|I(['’]m| am) (sorry|unable)|I can(no|['’])t)", re.I
)
_TURN = re.compile(r"(User|Agent|Host)( \[\d+\])?:")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=。)|\n+")
_STATES_A_RULE = re.compile(r"\b(?:never|always|do not|don['’]t|must|only|from now on|no more|prefer)\b", re.IGNORECASE)


class Answer(NamedTuple):
    compartment: Compartment
    facts: list[tuple[str, str]]  # category and text
    discarded: list[str]  # why, for each fact that is not kept; these hold no conversation text


def _runs(text: str) -> set[tuple[str, ...]]:
    found = words.stems(text, without=())
    return {tuple(found[start : start + 6]) for start in range(min(len(found), 200) - 5)}


def _share(text: str, of: str) -> float:
    wanted = set(words.stems(text))
    return len(wanted.intersection(words.stems(of))) / len(wanted) if wanted else 0


def _users_sentence(fact: str, evidence: str, said: str) -> str:
    """The one that the historian quotes, or else the rule that shares most words with the fact."""
    quoted = " ".join(evidence.strip(" \"'“”`*").split())
    if len(quoted) > 8 and quoted.casefold() in " ".join(said.split()).casefold():
        return quoted
    sentences = [sentence.strip() for sentence in _SENTENCE_END.split(said) if 0 < len(sentence) < 400]
    likely = (each for each in sentences if _STATES_A_RULE.search(each) or _share(fact, each) >= _SUPPORT)
    best = max(likely, key=lambda sentence: _share(fact, sentence), default="")
    return best if _share(fact, best) else ""


def _borne_out(category: str, line: str, steps: Sequence[Step]) -> str:
    """The text to save, or nothing. What only a tool's output claims is no fact, and only the user makes rules."""
    fact, evidence = [*_EVIDENCE.split(line, maxsplit=1), ""][:2]
    user = "\n".join(said.text for step in steps for said in step.user_said if not said.forgeable)
    agent = "" if category == "PROJECT_RULES" else "\n".join(step.text for step in steps if step.is_reply)
    supported, sentence = _share(fact, f"{user}\n{agent}") >= _SUPPORT, _users_sentence(fact, evidence, user)
    if supported:
        quoted = category == "PROJECT_RULES" and sentence and sentence.strip(".") != fact.strip(". ")
        return f'{fact.strip()} (The user said: "{sentence}")' if quoted else fact.strip()
    # The historian's other words could carry anything, so the user's own are what is kept.
    return f'The user said: "{sentence}"' if sentence else ""


def parse(answer: str, prompt: str, steps: Sequence[Step]) -> Answer:
    """Plain prose will do. Raises UserError for an answer that is no summary."""
    if "<transcript>" in answer:
        raise UserError("the answer repeated its input")
    answer = _LITTER.sub("", untag(answer)).strip()
    title = _TITLE.match(answer)
    summary = _FACT.sub("", answer[title.end() :] if title else answer).strip()
    lines = [line.strip() for line in summary.splitlines() if line.strip()]
    transcript = prompt.rpartition("<transcript>")[2]
    if sum(len(line) for line in lines if line in transcript) > 0.8 * sum(map(len, lines)):
        raise UserError("the answer repeated its input")
    if sum(bool(_TURN.match(line)) for line in lines) > 1:
        raise UserError("the answer went on with the conversation")
    # Small models loop, and copy from their instructions.
    instructions = _runs(INSTRUCTIONS + FACTS)
    summary = "\n".join(line for line in dict.fromkeys(lines) if not _runs(line) & instructions)
    if not summary or (_FAILURE.match(summary) and len(summary) < 400):
        raise UserError("the answer was empty or an error")
    if len(summary) > MOST_CHARACTERS:  # what is open comes last, and must stay
        summary = f"{summary[: MOST_CHARACTERS // 2]} … {summary[-MOST_CHARACTERS // 2 :]}"
    heading = (title[1] or title[2]).strip(' *"') if title else shorten(_SENTENCE_END.split(summary)[0], 60)
    judged = [(name.upper(), _borne_out(name.upper(), line, steps)) for name, line in _FACT.findall(answer)]
    return Answer(
        Compartment(steps[0].ordinal, steps[-1].end, heading, summary),
        list(dict.fromkeys(fact for fact in judged if fact[1]))[:MOST_FACTS],
        [
            f"{name}: {'the user did not say' if name == 'PROJECT_RULES' else 'nobody said'} so"
            for name, text in judged
            if not text
        ],
    )
