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


class Hit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    source: Source
    text: str  # whole if it is short enough, else the stretch that matches best
    score: float  # about 1 for a text that holds every word of the query
    why: dict[str, float]  # what each signal added; the values sum to the score
    time: float
    id: int | str | None = None  # a document's id or a commit's hash
    session: int | None = None  # SessionRow.id; the caller's own if it has a copy of the message
    ordinal: int | None = None
    detail: str = ""  # a document's own; a commit's author; a message's "user", "assistant", "host" or "tool NAME"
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
    notice: str = ""  # why embeddings are configured but did not take part
