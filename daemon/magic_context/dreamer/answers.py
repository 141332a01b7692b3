"""Has a worker answer a question from the project's files."""

from dataclasses import dataclass

import msgspec

from magic_context.dreamer import worker
from magic_context.dreamer.job import Job
from magic_context.dreamer.reader import Reader
from magic_context.errors import UserError
from magic_context.memory import fields
from magic_context.tools.arguments import parse
from magic_context.transcript.message import Json

ROLE = """\
You write the standing answer to a question that keeps coming up in a software project.
Read the files that settle it, then call answer: at most 200 words, with paths and symbols, and only what you read.
If the question is about a passing moment, or the files cannot answer it, call done without answering."""


class _Given(msgspec.Struct):
    answer: str
    files: list[str]


@dataclass(frozen=True)
class Answer:
    text: str
    files: dict[str, str]  # digests, by path


async def research(job: Job, assignment: str, host: str = "") -> Answer | None:
    reader = Reader(job.project.root)
    found: list[Answer] = []

    def answer(arguments: Json) -> str:
        given = parse(arguments, _Given)
        if not given.files:
            raise UserError("Name the files that the answer rests on.")
        found.append(Answer(fields.text(given.answer, "answer"), reader.evidence(given.files)))
        return "Noted."

    tool = worker.WorkerTool("answer", "answer, files (the paths that it rests on).", answer)
    await worker.work(job, ROLE, worker.shown(assignment), [*reader.tools(), tool], host)
    return found[-1] if found else None
