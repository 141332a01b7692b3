"""The test suite of a workload's project. It is copied there, and the agent runs it.

Each test in tests/cases.json passes if its file holds a text. The report looks like pytest's.
"""

import json
import sys
from pathlib import Path

cases = json.loads(Path("tests/cases.json").read_text())
words = [word for word in sys.argv[1:] if not word.startswith("-")]
cases = [case for case in cases if all(word in case["name"] for word in words)]
failed = [case for case in cases if case["text"] not in Path(case["path"]).read_text()]

print(f"collected {len(cases)} items\n")
if "-v" in sys.argv:
    for done, case in enumerate(cases, 1):
        print(f"{case['name']} {'FAILED' if case in failed else 'PASSED'} [{done / len(cases):4.0%}]")
else:
    print("".join("F" if case in failed else "." for case in cases))
for case in failed:
    print("", case["name"].center(100, "_"), case["traceback"], sep="\n")
for case in failed:
    print(f"FAILED {case['name']}")
print(f"{len(failed)} failed, " * bool(failed) + f"{len(cases) - len(failed)} passed")
sys.exit(bool(failed))
