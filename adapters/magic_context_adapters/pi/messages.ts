// The host's list of messages, on its way to the daemon and back.
import type { Json } from "../shim/channel.ts";

/** Messages have no ids. Parallel results can share a millisecond, hence the call id. */
export function keyOf(message: Json): string {
  return `${message.role} ${message.timestamp} ${message.toolCallId ?? ""}`;
}

/** OMP passes `/btw` and its other side questions through the same hook. Only a reminder of its own tells them apart. */
export function isSideQuestion(messages: Json[]): boolean {
  return messages.some(({ role, content }) => role === "developer" && /Ephemeral side-channel/.test(content[0]?.text));
}

/** Pi cuts the output limit by the last reply's usage, which may belong to a much larger request than this one. */
export function withoutUsage(message: Json): Json {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };
  return message.usage ? { ...message, usage: { ...message.usage, ...none } } : message;
}

/** OMP sends an unfinished reply, which the daemon does not record. Its signed reasoning would not survive an edit. */
export function withoutStrayReasoning(message: Json): Json {
  if (message.api !== "anthropic-messages" || !["aborted", "error"].includes(message.stopReason)) return message;
  return { ...message, content: message.content.filter(({ type }: Json) => !/thinking/i.test(type)) };
}
