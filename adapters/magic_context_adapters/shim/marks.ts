// Cache breakpoints in an Anthropic Messages payload.
import type { Json } from "./channel.ts";
import { applyPatches, type Patch } from "./patches.ts";

export interface Mark {
  text?: string;
  call?: string;
}

/** Of the four that a request may have, one closes the system prompt and one closes the last message. */
export const SPARE_MARKS = 2;

/** Some providers reuse call ids. A mark that fits several places is left out. */
export function only<T>(fitting: T[]): T | undefined {
  return fitting.length === 1 ? fitting[0] : undefined;
}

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
  const spots: { block: Json; index: number; at: number }[] = bare.messages.flatMap(
    ({ role, content }: Json, index: number) => {
      const blocks: Json[] = typeof content === "string" ? [{ text: content }] : content;
      return role === "assistant" ? [] : blocks.map((block, at) => ({ block, index, at }));
    },
  );
  const wanted = marks
    .slice(0, SPARE_MARKS)
    .map(({ text, call }) =>
      only(spots.filter(({ block }) => (call ? block.tool_use_id === call : block.text?.endsWith(text)))),
    );
  for (const spot of new Set([...wanted, spots.at(-1)])) {
    if (spot) mark(bare.messages[spot.index].content, ["messages", spot.index, "content"], spot.at);
  }
  return applyPatches(bare, placed);
}
