"""Settings for search."""

from typing import Annotated, Literal

from magic_context.config.fields import Section, key

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class GitCommitIndexing(Section, frozen=True):
    enabled: Annotated[bool, key("Make the project's commit messages searchable.", project=True)] = True
    max_commits: Annotated[int, key("How many of the newest commits to keep searchable.", ge=1, le=100_000)] = 2000


class Hints(Section, frozen=True):
    enabled: Annotated[
        bool, key("When a prompt clearly concerns a past decision that is out of view, add one line that quotes it.")
    ] = True


class Embedding(Section, frozen=True):
    provider: Annotated[
        Literal["auto", "local", "openai-compatible", "off"],
        key("Where embeddings come from. auto is the endpoint if one is set, else local if the extra is installed."),
    ] = "auto"
    model: Annotated[
        str, key(f"A Hugging Face name, a folder, or the endpoint's model. Local default: {DEFAULT_MODEL}.")
    ] = ""
    endpoint: Annotated[str, key("Base URL of an OpenAI-compatible API, such as http://localhost:11434/v1.")] = ""
    api_key: Annotated[str, key("The endpoint's key.", secret=True)] = ""
    query_instruction: Annotated[str, key("Text put before each query, for models that expect it.")] = ""
    document_prefix: Annotated[str, key("Text put before each stored text, for models that expect it.")] = ""
