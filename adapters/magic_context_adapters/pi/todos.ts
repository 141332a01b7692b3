import type { Json } from "../shim/channel.ts";
import type { Conversation, Welcome } from "../shim/client.ts";

export function installTodos(_pi: Json, _welcome: Welcome, _conversationOf: (ctx: Json) => Conversation): void {}
