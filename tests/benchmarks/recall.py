"""Evidence recall through the product's own import, search and get_context, beside plain BM25.

python -m tests.benchmarks.recall --locomo locomo10.json --sessions FOLDER --coding FOLDER [--semantic]
"""

import argparse
import asyncio
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

from magic_context.rpc.client import Connection, call
from tests.benchmarks import recall_sets
from tests.benchmarks.search_rig import Bm25, locomo, run_import, scratch, write_session


def conversations(folder, path):
    for number, (sessions, questions) in enumerate(locomo(path)):
        (project := folder / f"locomo-{number}").mkdir(exist_ok=True)
        for at, turns in enumerate(sessions):
            write_session(project / f"{number}-{at:03}.jsonl", project, turns)
        run_import(project)
        baseline = Bm25((turn.text, turn.time) for turns in sessions for turn in turns)
        yield project, {"plain BM25": baseline}, questions


def wait_for_embeddings(project):
    call("search.query", {"query": "start", "directory": str(project)})
    while (progress := call("status")["embeddings"]).get("waiting"):
        if "error" in progress:
            raise SystemExit(progress["error"])
        time.sleep(1)


async def measure(project, baselines, questions, shares, context):
    async with Connection({"directory": str(project), "name": "benchmark"}) as daemon:
        for question in questions:
            hits = (await daemon.call("search.query", {"query": question.text}))["hits"]
            # LoCoMo's turns are known by their times, and a coding session's messages by their places.
            keys = [key for hit in hits for key in (hit["time"], (hit["session"], hit["ordinal"]))]
            found = {f"{name}, top 10": baseline.best(question.text) for name, baseline in baselines.items()}
            found["search, top 10"] = keys
            if context:
                reply = await daemon.call("tool.call", {"name": "get_context", "arguments": {"query": question.text}})
                texts = [" ".join(memory["text"].split()) for memory in json.loads(reply["text"])["memories"]]
                whole = [min(at) for at, text in question.evidence.items() if " ".join(text.split()) in texts]
                found["get_context, 800 tokens"] = whole
            for method, keys in found.items():
                share = mean(not holders.isdisjoint(keys) for holders in question.evidence)
                shares[method].append((question.category, share))


def report(title, projects, context):
    shares = defaultdict(list)
    for project, baselines, questions in projects:
        wait_for_embeddings(project)
        asyncio.run(measure(project, baselines, questions, shares, context))
    print(title)
    for method, results in shares.items():
        categories = sorted({category for category, _ in results if category})
        parts = " / ".join(f"{mean(s for c, s in results if c == category):.2f}" for category in categories)
        print(f"  {method:<28}{mean(share for _, share in results):.3f}  of {len(results)} questions  {parts}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, help="locomo10.json")
    parser.add_argument("--sessions", type=Path, help="the folder with the sessions that later_questions.tsv names")
    parser.add_argument("--coding", type=Path, help="the folder with the sessions that coding_questions.tsv names")
    parser.add_argument("--semantic", action="store_true", help="use the local embedding model")
    parser.add_argument("--keep", help="a folder in which to keep the index, so that a second run need not embed")
    parser.add_argument("--no-context", action="store_true", help="leave out get_context")
    options = parser.parse_args()
    if not (options.locomo or options.sessions or options.coding):
        parser.error("give --locomo, --sessions or --coding")
    with scratch({"provider": "local"} if options.semantic else None, options.keep) as folder:
        if options.locomo:
            report("LoCoMo (by category 1 to 4)", conversations(folder, options.locomo), not options.no_context)
        for title, data, repositories, questions in (
            ("Asked weeks later, the tuning half", options.sessions, recall_sets.TUNING, "later_questions.tsv"),
            ("Asked weeks later, held out", options.sessions, recall_sets.HELD_OUT, "later_questions.tsv"),
            ("Two Pi sessions", options.coding, recall_sets.PI, "coding_questions.tsv"),
        ):
            if data:
                report(title, recall_sets.coding(folder, data, repositories, questions), context=False)


if __name__ == "__main__":
    main()
