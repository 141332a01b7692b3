"""How `status`, `doctor` and `models` word what we have learned about a model."""

import time
from typing import Any

from magic_context.cli import screen

REMEDY = "If that is wrong, run `magic-context models --forget MODEL`, or set the right value under `models`."


def in_words(lesson: dict[str, Any]) -> str:
    if lesson["overruled"]:
        return f"{lesson['text']}. Your config overrules that."
    return f"{lesson['text']}. That is tested again in {screen.duration(lesson['until'] - time.time())}."
