// OpenCode 1's list of messages, on its way to the daemon and back.
import type { Json } from "../shim/channel.ts";
import type { Plan } from "../shim/conversation.ts";
import { only } from "../shim/marks.ts";
import { applyPatches } from "../shim/patches.ts";

/** A message keeps its id while it grows, fails or is pruned. Synthetic parts come and go with plan mode. */
export function keyOf1({ info, parts }: Json): string {
  const own = parts.filter((part: Json) => !part.synthetic);
  const states = own.map(({ state, text }: Json) => (state ? [state.status, state.time?.compacted] : text?.length));
  return `${info.id} ${info.error?.name} ${states}`;
}

/** Leaves out the diffs and previews that the host keeps for its interface, which can outweigh the conversation. */
export function slim({ info, parts }: Json): Json {
  const bare = (part: Json) =>
    part.state && !part.state.metadata?.interrupted ? { ...part, state: { ...part.state, metadata: undefined } } : part;
  return { info: { ...info, summary: info.summary === true }, parts: parts.map(bare) };
}

/** The host ignores a new array. */
export function overwrite(messages: Json[], view: Json[]): void {
  messages.length = 0;
  for (const message of view) messages.push(message);
}

/**
 * The host leaves one cache breakpoint free. A mark on a tool part would use two, and one on a user's text is lost,
 * so it goes on the last thing that the assistant said before the wanted result.
 */
export function placeMark1(view: Json[], { marks }: Plan): Json[] {
  const call = marks.find((mark) => mark.call)?.call;
  const wanted = call
    ? view.indexOf(only(view.filter(({ parts }) => parts.some((part: Json) => part.callID === call))))
    : -1;
  for (let index = wanted; index >= 0; index--) {
    const { info, parts } = view[index];
    const at = parts.findLastIndex((part: Json) => part.type === "text" && part.text.trim());
    if (info.role !== "assistant" || at < 0) continue;
    const { metadata } = parts[at];
    const value = { ...metadata, anthropic: { ...metadata?.anthropic, cacheControl: { type: "ephemeral" } } };
    return applyPatches(view, [{ op: "set", path: [index, "parts", at, "metadata"], value }]);
  }
  return view;
}

/** The host's compaction shows the hook only the part to be summarised. This is the whole list that it came from. */
export function aroundHead(head: Json[], stored: Json[]): Json[] {
  const summary = stored.findLast(({ info }) => info.summary === true && info.finish && !info.error);
  const opening = stored.filter(({ info }) => info.id === summary?.info.id || info.id === summary?.info.parentID);
  const rest = stored.slice(stored.findIndex(({ info }) => info.id === head.at(-1).info.id) + 1);
  return [...opening, ...head, ...rest.filter((message) => !opening.includes(message))];
}
