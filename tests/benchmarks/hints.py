"""How often a prompt gets a hint at a past decision, how often that is right, and how long the search for it takes.

python -m tests.benchmarks.hints FOLDER [--show]

FOLDER holds the sessions that later_questions.tsv names. A hint is right if it points to a labelled message.
"""

import argparse
import asyncio
import time
from collections import Counter
from pathlib import Path
from statistics import quantiles

from magic_context import paths
from magic_context.rpc import launch
from magic_context.rpc.client import call
from magic_context.search import decisions
from magic_context.store.database import Store, db
from tests.benchmarks import recall_sets
from tests.benchmarks.search_rig import scratch

IN_VIEW = 30  # the messages before a real prompt that count as in view
LABELLED = {"requests that undo a decision": "later_requests.tsv", "questions on the past": "later_questions.tsv"}


class Tally:
    def __init__(self, show):
        self.counts, self.seconds, self.show = Counter(), [], show

    def hint(self, project, prompt):
        (id,) = db.execute_sql("SELECT project FROM session WHERE directory = ?", (str(project),)).fetchone()
        started = time.thread_time()
        hit = decisions.find(id, prompt, (), None, time.time())
        self.seconds.append(time.thread_time() - started)
        return hit

    def count(self, kind, prompt, hit, right=False):
        self.counts.update({(kind, "asked"): 1, (kind, "hinted"): bool(hit), (kind, "right"): right})
        if hit and self.show and not right:
            print(f"{kind}: {prompt!r}\n    {hit.text!r}")

    def labelled(self, kind, project, questions, others):
        for question in questions:
            hit = self.hint(project, question.text)
            right = bool(hit) and any((hit.session, hit.ordinal) in holders for holders in question.evidence)
            self.count(kind, question.text, hit, right)
            for other in others:
                self.count("both, in another project", question.text, self.hint(other, question.text))

    def real(self, project, messages):
        """Newest first, so that each prompt is asked of an index from which its future has been deleted."""
        future = "DELETE FROM passage WHERE time >= ? AND session IN (SELECT id FROM session WHERE directory = ?)"
        for (session, ordinal), message, _ in sorted(messages, key=lambda each: -each.message.time):
            prompt = " ".join(part.text for part in message.parts if part.kind == "text")
            if message.role == "user" and prompt.strip():
                db.execute_sql(future, (message.time, str(project)))
                hit = self.hint(project, prompt)
                in_view = hit and hit.session == session and (hit.detail == "user" or ordinal - hit.ordinal <= IN_VIEW)
                self.count("the sessions' own prompts", prompt, None if in_view else hit)

    def report(self, title):
        print(title)
        for kind in dict.fromkeys(kind for kind, _ in self.counts):
            asked, hinted, right = (self.counts[kind, what] for what in ("asked", "hinted", "right"))
            print(f"  {kind:<32}{hinted:>3} hints for {asked:>3}" + f", {right} right" * (kind in LABELLED))
        print(f"  processor time, p95: {1000 * quantiles(self.seconds, n=20)[-1]:.0f} ms")


async def measure(data, repositories, show):
    tally = Tally(show)
    with scratch() as folder:
        sets = {kind: list(recall_sets.coding(folder, data, repositories, name)) for kind, name in LABELLED.items()}
        projects = {project: list(recall_sets.stored(project)) for project, _, _ in next(iter(sets.values()))}
        call("search.query", {"query": "index everything", "directory": str(next(iter(projects)))})
        launch.stop("the benchmark reads the store itself")
        store = Store(paths.database())
        for kind, found in sets.items():
            for project, _, questions in found:
                await store.read(tally.labelled, kind, project, questions, projects.keys() - {project})
        for project, messages in projects.items():
            await store.write(tally.real, project, messages)
        store.close()
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--show", action="store_true", help="print each hint that is not known to be right")
    options = parser.parse_args()
    for title, repositories in (("The tuning half", recall_sets.TUNING), ("Held out", recall_sets.HELD_OUT)):
        asyncio.run(measure(options.sessions, repositories, options.show)).report(title)
