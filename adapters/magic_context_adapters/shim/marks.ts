// Cache marks in an Anthropic Messages payload. The gateway follows the same rule, which docs/protocol.md states.
import type { Json } from "./channel.ts";
import { applyPatches, type Patch } from "./patches.ts";

export interface Mark {
  text?: string;
  call?: string;
}

/** A block that can carry a mark. */
interface Spot {
  path: Patch["path"];
  block: Json;
  /** Of its message; empty in the tools and the system prompt. */
  role: string;
  /** The message's content is a string, and not yet a list with this block. */
  bare?: boolean;
}

const MAX_MARKS = 4;
/** One mark closes the system prompt, and one closes the last message. */
export const SPARE_MARKS = MAX_MARKS - 2;

/** Some providers reuse call ids. A mark that fits several places is left out. */
export function only<T>(fitting: T[]): T | undefined {
  return fitting.length === 1 ? fitting[0] : undefined;
}

/** In the order in which the provider reads them. */
function spotsOf(payload: Json): Spot[] {
  const listed = (blocks: Json, path: Patch["path"], role: string): Spot[] =>
    Array.isArray(blocks) ? blocks.map((block, at) => ({ path: [...path, at], block, role })) : [];
  const inMessages = payload.messages.flatMap(({ role, content }: Json, index: number) => {
    const path = ["messages", index, "content"];
    if (typeof content !== "string") return listed(content, path, role);
    return [{ path, block: { type: "text", text: content }, role, bare: true }];
  });
  return [...listed(payload.tools, ["tools"], ""), ...listed(payload.system, ["system"], ""), ...inMessages];
}

/** Returns the payload with the four most useful marks, or unchanged if the host has caching off. */
export function placeMarks(payload: Json, marks: Mark[]): Json {
  const spots = Array.isArray(payload?.messages) ? spotsOf(payload) : [];
  const hosts = spots.filter(({ block }) => block.cache_control);
  const last = hosts.at(-1);
  if (!last) return payload;
  const inputs = spots.filter(({ role }) => role && role !== "assistant");
  const reply = spots.findLastIndex(({ role }) => role === "assistant");
  const end = last.role && spots.indexOf(last) >= reply ? last : inputs.at(-1);
  const head = hosts.findLast(({ role }) => !role);
  const ours = marks.map(({ text, call }) =>
    only(inputs.filter(({ block }) => (call ? block.tool_use_id === call : block.text?.endsWith(text)))),
  );
  const ranked = [...new Set([end, head, ...ours, ...hosts.toReversed()])].filter((spot) => spot !== undefined);
  const chosen = ranked.slice(0, payload.cache_control ? MAX_MARKS - 1 : MAX_MARKS);

  const patches: Patch[] = [];
  for (const spot of hosts) {
    if (!chosen.includes(spot)) patches.push({ op: "remove", path: [...spot.path, "cache_control"] });
  }
  for (const spot of chosen.filter((spot) => !hosts.includes(spot))) {
    // Long-lived marks must come first.
    const following = hosts.find((host) => spots.indexOf(host) > spots.indexOf(spot)) ?? last;
    const marked = { ...spot.block, cache_control: following.block.cache_control };
    patches.push({ op: "set", path: spot.path, value: spot.bare ? [marked] : marked });
  }
  return applyPatches(payload, patches);
}
