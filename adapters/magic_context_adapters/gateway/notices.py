"""Warnings for the user."""

import sys


class Notices:
    """While the host draws on the terminal, they are held for it to show."""

    def __init__(self, held: bool) -> None:
        self._held = held
        self._waiting: list[str] = []

    def tell(self, text: str) -> None:
        self._waiting.append(text if text.startswith("Magic Context") else f"Magic Context: {text}")
        if not self._held:
            self.flush()

    def take(self) -> str:
        text, self._waiting = "\n".join(dict.fromkeys(self._waiting)), []
        return text

    def flush(self) -> None:
        if text := self.take():
            print(text, file=sys.stderr, flush=True)
