// Cache breakpoints in an Anthropic Messages payload.
import type { Json } from "./channel.ts";
import { applyPatches, type Patch } from "./patches.ts";

export interface Mark {
  text?: string;
  call?: string;
}

/** Of the four that a request may have, one closes the system prompt and one closes the last message. */
export const SPARE_MARKS = 2;

/** Returns the payload with its breakpoints placed anew, or unchanged if the host has caching off. */
export function placeMarks(payload: Json, marks: Mark[]): Json {
  const removals: Patch[] = [];
  let control: Json;
  const clear = (blocks: Json, path: Patch["path"]) => {
    if (!Array.isArray(blocks)) return;
    blocks.forEach((block, index) => {
      if (!block.cache_control) return;
      control = block.cache_control;
      removals.push({ op: "remove", path: [...path, index, "cache_control"] });
    });
  };
  if (!Array.isArray(payload?.messages) || payload.cache_control) return payload;
  clear(payload.tools, ["tools"]);
  clear(payload.system, ["system"]);
  for (const [index, message] of payload.messages.entries()) clear(message.content, ["messages", index, "content"]);
  if (!control) return payload;

  const bare = applyPatches(payload, removals);
  const placed: Patch[] = [];
  const mark = (content: Json, path: Patch["path"], index: number) => {
    if (typeof content !== "string")
      placed.push({ op: "set", path: [...path, index, "cache_control"], value: control });
    else placed.push({ op: "set", path, value: [{ type: "text", text: content, cache_control: control }] });
  };
  const head = bare.system?.length ? "system" : "tools";
  if (bare[head]?.length) mark(bare[head], [head], bare[head].length - 1);
  const last = bare.messages.findLastIndex((message: Json) => message.role !== "assistant" && message.content.length);
  const wanted = marks.slice(0, SPARE_MARKS);
  const isWanted = (block: Json) =>
    wanted.some(({ text, call }) => (call ? block.tool_use_id === call : block.text?.endsWith(text)));
  let spare = wanted.length;
  for (const [index, { role, content }] of bare.messages.entries()) {
    const path = ["messages", index, "content"];
    const blocks: Json[] = typeof content === "string" ? [{ text: content }] : content;
    for (const [at, block] of blocks.entries()) {
      if (index === last && at === blocks.length - 1) mark(content, path, at);
      else if (role === "user" && isWanted(block) && spare-- > 0) mark(content, path, at);
    }
  }
  return applyPatches(bare, placed);
}
