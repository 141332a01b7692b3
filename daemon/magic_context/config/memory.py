"""Settings for memories and notes."""

from typing import Annotated

from magic_context.config.fields import Section, key
from magic_context.config.search import GitCommitIndexing


class Memory(Section, frozen=True):
    enabled: Annotated[bool, key("Keep project memories, show them, and offer ctx_memory.", restart=True)] = True
    remember_tool: Annotated[bool, key("Offer the remember tool in hosts too.", restart=True)] = False
    injection_budget_tokens: Annotated[int, key("Size limit of <project-memory>.", ge=500, le=20_000)] = 4000
    auto_promote: Annotated[bool, key("Save the historian's durable facts as memories.")] = True
    pinned_rules: Annotated[bool, key("List saved standing rules in every get_context reply.")] = True
    announce: Annotated[bool, key("Tell the user in one line when a memory is saved or arrives.")] = True
    git_commit_indexing: GitCommitIndexing = GitCommitIndexing()


class LeftOff(Section, frozen=True):
    enabled: Annotated[bool, key("Show a new session a short record of the project's latest work.")] = True
    days: Annotated[float, key("Work older than this is not shown.", gt=0)] = 7


class SmartNotes(Section, frozen=True):
    enabled: Annotated[bool, key("Let the agent write notes that wait for a condition.", restart=True)] = True
