"""What providers' answers have taught us about models.

A lesson may have been true of one route or one day, and while we obey it we would never find out. So each one lapses,
and the next request that goes beyond it tests it again. One that is learned again lasts longer.
"""

import logging
from typing import Any, Literal

import msgspec
from msgspec import Struct

from magic_context.config.context import override_for
from magic_context.daemon import Daemon, Service
from magic_context.store.tables.sessions import LessonRow
from magic_context.transcript.message import Json

log = logging.getLogger(__name__)

Fact = Literal["window", "max_request_bytes", "max_images", "max_image_bytes", "reasoning"]  # as in the config

FIRST_LIFE, LONGEST_LIFE = 3600, 14 * 86_400  # seconds
_GROWTH = 4
_MEANINGS: dict[Fact, str] = {
    "window": "has a window of {:,} tokens",
    "max_request_bytes": "takes requests of up to {:,} bytes",
    "max_images": "takes up to {:,} images in a request",
    "max_image_bytes": "takes images of up to {:,} bytes",
    "reasoning": 'needs the reasoning policy "{}"',
}


class Lesson(Struct, frozen=True):
    value: Any
    until: float
    life: float = LONGEST_LIFE
    advertised: int = 0  # for a window, the one that the host gave at the time; a new one outdates the lesson


Lessons = dict[Fact, Lesson]


def describe(model: str, fact: Fact, lesson: Lesson) -> str:
    return f"{model} {_MEANINGS[fact].format(lesson.value)}"


def _from_format_1(body: Json, now: float) -> Lessons:
    lessons: Lessons = {}
    if body.get("window"):
        lessons["window"] = Lesson(body["window"], body.get("until", 0), advertised=body.get("advertised", 0))
    if body.get("reasoning"):
        lessons["reasoning"] = Lesson(body["reasoning"], now + LONGEST_LIFE)
    return lessons


class Learned(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._by_model: dict[str, Lessons] | None = None  # those that have lapsed too
        self._in_format_1: list[str] = []

    async def run(self) -> None:
        await self._all()
        for model in self._in_format_1:  # its reasoning policy had no end, and now has one
            await self._save(model)

    async def _all(self) -> dict[str, Lessons]:
        if self._by_model is None:
            found = {}
            for row in await self.daemon.store.read(lambda: list(LessonRow.select())):
                try:
                    found[row.model] = msgspec.json.decode(row.body, type=Lessons)
                except msgspec.ValidationError:
                    found[row.model] = _from_format_1(msgspec.json.decode(row.body), self.daemon.clock())
                    self._in_format_1.append(row.model)
            self._by_model = self._by_model or found  # another caller may have been quicker
        return self._by_model

    async def _save(self, model: str) -> None:
        body = msgspec.json.encode((await self._all())[model]).decode()
        await self.daemon.store.write(LessonRow.replace(model=model, body=body).execute)

    async def about(self, model: str) -> Lessons:
        """Those that have not lapsed."""
        now = self.daemon.clock()
        return {fact: each for fact, each in (await self._all()).get(model, {}).items() if now < each.until}

    async def learn(self, model: str, fact: Fact, value: object, session: int, advertised: int = 0) -> None:
        lessons, now = (await self._all()).setdefault(model, {}), self.daemon.clock()
        life: float = FIRST_LIFE
        if fact == "reasoning" or (fact == "window" and isinstance(value, int) and value > advertised):
            life = LONGEST_LIFE  # obeying these hides nothing from the model
        elif earlier := lessons.get(fact):
            life = min(earlier.life * (_GROWTH if earlier.until <= now else 1), LONGEST_LIFE)
        lessons[fact] = Lesson(value, now + life, life, advertised)
        log.info("learned that %s session=%d", describe(model, fact, lessons[fact]), session)
        await self._save(model)

    async def forget(self, model: str = "", fact: Fact | None = None) -> int:
        """Of every model, or every fact, where that is left out. Returns how many were in force."""
        count = 0
        for name, lessons in list((await self._all()).items()):
            if model in ("", name, name.partition("/")[2]) and (doomed := [f for f in lessons if fact in (None, f)]):
                count += sum(self.daemon.clock() < lessons.pop(each).until for each in doomed)
                await self._save(name)
        return count

    async def listing(self) -> list[Json]:
        overrides = self.daemon.config.get().models
        return [
            {
                "model": model,
                "fact": fact,
                "value": lesson.value,
                "until": lesson.until,
                "overruled": getattr(override_for(overrides, model), fact) is not None,
                "text": describe(model, fact, lesson),
            }
            for model in sorted(await self._all())
            for fact, lesson in (await self.about(model)).items()
        ]

    async def status(self) -> Json:
        return {"lessons": await self.listing()}
