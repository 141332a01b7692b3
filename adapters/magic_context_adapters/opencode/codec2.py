"""OpenCode 2's messages: `{role, content}`, with each tool result in a message of its own."""

from collections.abc import Iterable, Iterator, Sequence

from magic_context.transcript.edits import PartEdit, Patch, Prefix, Replace, Suffix
from magic_context.transcript.message import Json, Media, Message, Part
from magic_context_adapters.opencode.sites import Path, Site, compact, inline_media, patches, text_site

_CHECKPOINT = "<conversation-checkpoint>\n"


class Codec2:
    def decode(self, raw: Json) -> Message | None:
        parts = tuple(site.part for site in _sites(raw))
        if any(block["type"] == "compaction" or _is_checkpoint(raw, block) for block in raw["content"]):
            return Message("summary", parts)
        # An assistant message with no id is the host's notice of a step limit, which is gone by the next request.
        if not parts or (raw["role"] == "assistant" and not raw.get("id")):
            return None
        return Message(raw["role"], parts)

    def patch(self, raw: Json, edits: Sequence[PartEdit]) -> Iterable[Patch]:
        sites = list(_sites(raw))
        replaced = {edit.part for edit in edits if isinstance(edit, Replace)}
        plain = []
        for edit in edits:
            site = sites[edit.part]
            if site.part.kind == "result" and edit.part not in replaced and isinstance(edit, Prefix | Suffix):
                result = raw["content"][site.block[1]]["result"]
                if result["type"] == "content":
                    yield _extend(result["value"], (edit.message, *site.block, "value"), edit)
                    continue
            plain.append(edit)
        yield from patches(sites, plain)

    def user_message(self, text: str, index: int, neighbour: Json) -> Json:
        return {"role": "user", "content": [{"type": "text", "text": text}]}


def _extend(items: list[Json], at: Path, edit: Prefix | Suffix) -> Patch:
    """Add text to a result that is a list of texts and files."""
    end = 0 if isinstance(edit, Prefix) else len(items) - 1
    if items and items[end]["type"] == "text":
        return Patch("prefix" if isinstance(edit, Prefix) else "suffix", (*at, end, "text"), edit.text)
    place = 0 if isinstance(edit, Prefix) else len(items)
    return Patch("insert", (*at, place), {"type": "text", "text": edit.text})


def _sites(raw: Json) -> Iterator[Site]:
    content = raw["content"]
    for index, block in enumerate(content):
        at = ("content", index)
        match block["type"]:
            case "text" if block["text"]:
                yield text_site(_text(raw, index), at)
            case "compaction":  # made by the provider, and often unreadable
                yield Site(Part("context", block.get("text") or ""), at)
            case "reasoning":
                yield Site(Part("reasoning", block.get("text", "")), at)
            case "media":
                source = block["media"]["source"]
                media = (Media(source["mediaType"], source["data"]),) if source["type"] == "base64" else ()
                yield text_site(Part("media", media=media), at)
            # A tool that the provider ran has a result in the provider's own format, which must not be touched.
            case "tool-call" if not block.get("providerExecuted"):
                yield Site(Part("call", compact(block["input"]), block["id"], block["name"]), at)
            case "tool-result" if not block.get("providerExecuted"):
                yield _result(block, (*at, "result"))


def _is_checkpoint(raw: Json, block: Json) -> bool:
    return raw["role"] == "user" and str(block.get("text")).startswith(_CHECKPOINT)


def _text(raw: Json, index: int) -> Part:
    block, following = raw["content"][index], raw["content"][index + 1 : index + 2]
    if raw["role"] == "assistant":
        return Part("text", block["text"])
    if raw["role"] != "user" or _is_checkpoint(raw, block):
        return Part("context", block["text"], label=raw["role"])
    names_media = block["text"].startswith("Attached file: ") and following and following[0]["type"] == "media"
    added = names_media or "attachment" in (block.get("metadata") or {})
    # Prompts always have metadata; the host's notices, such as the end of a background job, have none.
    is_prompt = "metadata" in raw and not added
    return Part("text", block["text"]) if is_prompt else Part("context", block["text"], replaceable=True)


def _result(block: Json, at: Path) -> Site:
    kind, value = block["result"]["type"], block["result"]["value"]
    media: tuple[Media, ...] = ()
    if kind == "content":
        text = "\n".join(item["text"] for item in value if item["type"] == "text")
        media = inline_media((item["mime"], item["uri"]) for item in value if item["type"] == "file")
    else:
        text = value if isinstance(value, str) else compact(value)
    part = Part("result", text, block["id"], block["name"], kind == "error", media)
    string = (*at, "value") if isinstance(value, str) else None
    return Site(part, at, string, {"type": "error" if part.error else "text"}, "value")
