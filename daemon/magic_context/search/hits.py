"""What goes into a search and what comes out."""

from typing import Literal

from msgspec import Struct

Source = Literal["memory", "message", "git_commit", "note", "primer", "fact"]


class Document(Struct, frozen=True):
    """A memory, note, primer or fact. Its owner decides who may see it, and hands it to each search."""

    source: Source
    id: int
    text: str
    time: float = 0.0
    detail: str = ""  # shown beside it and not searched, such as a category or an anchor


class Sight(Struct, frozen=True):
    """What the calling agent has in front of it, so that recall can skip it."""

    session: int  # SessionRow.id
    head: int  # ordinal of its newest message
    messages: frozenset[int] = frozenset()  # ordinals that are wholly in view
    briefing: frozenset[str] = frozenset()  # keys of the briefing lines in view
    without_reasoning: frozenset[int] = frozenset()  # those of `messages` whose reasoning was taken out


class Mended(Struct, frozen=True):
    """A later run of a check that had failed."""

    session: int
    ordinal: int
    passed: bool  # false if it only reported no failure
    failed_again: bool  # a still later run failed


class Hit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    source: Source
    text: str  # whole if it is short enough, else the stretch that matches best
    score: float  # about 1 for a text that holds every word of the query
    why: dict[str, float]  # what each signal added; the values sum to the score
    time: float
    id: int | str | None = None  # a document's id or a commit's hash
    session: int | None = None  # SessionRow.id; the caller's own if it has a copy of the message
    ordinal: int | None = None
    end: int | None = None  # the last ordinal that a summary covers
    output: int | None = None  # for a tool call, the ordinal of its result
    mended: Mended | None = None  # for the output of a check that failed
    project: str = ""  # its id, in a search of every project
    directory: str = ""  # with that, the project's folder
    detail: str = ""  # a document's own; a commit's author; "tool NAME", or one of passages.Voice for other messages
    cut_start: bool = False  # there is more before `text`
    cut_end: bool = False
    matched: bool = True  # false if only its surroundings match
    coverage: float = 0.0  # the share of the query's weight that it holds, with its neighbours; 0 to 1
    similarity: float | None = None  # cosine to the query, if both are embedded

    @property
    def excerpt(self) -> str:
        """The text, marked where it was cut."""
        return "…" * self.cut_start + self.text + "…" * self.cut_end


class Results(Struct, frozen=True):
    hits: list[Hit]  # best first
    semantic: bool = False  # embeddings took part
    bar: float | None = None  # the similarity above which the model's matches are on topic, if that is known
    notice: str = ""  # what the reader should know, such as why embeddings are configured but did not take part
    degraded: tuple[Literal["semantic", "index"], ...] = ()  # what the notice is about
