"""Settings for search."""

from typing import Annotated

from magic_context.config.fields import Section, key


class GitCommitIndexing(Section, frozen=True):
    enabled: Annotated[bool, key("Make the project's commit messages searchable.", project=True)] = True


class Embedding(Section, frozen=True):
    pass
