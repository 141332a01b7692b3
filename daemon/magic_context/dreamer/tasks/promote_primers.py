"""Gives a standing answer to a question that recurs across days."""

from collections.abc import Iterable

from magic_context.dreamer import answers, questions, wording
from magic_context.dreamer.job import Job, Task
from magic_context.dreamer.questions import Question
from magic_context.memory import fields, primers, reviews
from magic_context.store.tables.dreamer import SettledRow
from magic_context.store.tables.memory import PrimerRow
from magic_context.store.tables.sessions import SessionRow

_PER_RUN = 5


def _projects() -> Iterable[str]:
    return (row.project for row in SessionRow.select(SessionRow.project).distinct())


def _unanswered(project: str, now: float) -> list[list[Question]]:
    settled = {row.digest for row in SettledRow.select().where(SettledRow.project == project)}
    answered = [wording.words(row.question) for row in PrimerRow.select().where(PrimerRow.project == project)]

    def is_known(question: Question) -> bool:
        alike = any(wording.likeness(question.words, other) >= questions.SAME for other in answered)
        return alike or fields.digest(question.text) in settled

    groups = questions.recurring(questions.recent(project, now))
    return [group for group in groups if not any(map(is_known, group))][:_PER_RUN]


def _fullest(group: list[Question]) -> Question:
    return max(group, key=lambda question: (question.text.endswith(("?", "？")), len(question.words)))


async def _survey(job: Job) -> list[str]:
    groups = await job.daemon.store.read(_unanswered, job.project.id, job.daemon.clock())
    return [f"answer a question asked on {questions.days(group)} days: {_fullest(group).text}" for group in groups]


def _sendable(job: Job, group: list[Question]) -> list[Question]:
    """A question is a session's text, so of the hosts only the kind in which it was asked may see it."""
    able = {client.host for client in job.daemon.clients if client.side_calls}
    return [question for question in group if question.host in able]


async def _promote(job: Job, group: list[Question]) -> None:
    question = _fullest(_sendable(job, group) or group)
    answer = await answers.research(job, f"Question: {question.text}", question.host)

    def save() -> None:
        for asked in group:
            SettledRow.replace(project=job.project.id, digest=fields.digest(asked.text)).execute()
        if answer:
            stamp = job.stamp(f"asked on {questions.days(group)} days")
            reviews.record("primer", primers.add(job.project.id, question.text, answer.text, stamp), answer.files)

    await job.change(save)


async def _perform(job: Job) -> None:
    groups = await job.daemon.store.read(_unanswered, job.project.id, job.daemon.clock())
    groups.sort(key=lambda group: not _sendable(job, group))
    await job.each(groups, lambda group: _promote(job, group))


TASK = Task(
    "promote-primers", "Answer questions that recur across days", "30 3 * * *", "memory", _projects, _survey, _perform
)
