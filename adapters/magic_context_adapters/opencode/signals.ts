// How the plugin and its half in the terminal interface talk. They may run in different processes.
import type { Json } from "../shim/channel.ts";

const ANYTHING = { type: "object" };

/** Version 2 has a channel for this. */
export const PLUGIN_RPC = {
  id: "magic-context",
  methods: { status: { input: ANYTHING, output: ANYTHING } },
  events: { status: { schema: ANYTHING }, output: { schema: ANYTHING }, warning: { schema: ANYTHING } },
};

/** In version 1 it travels as the name of an interface command that does not exist. Without `status` it asks for it. */
export interface Signal {
  session: string;
  status?: string;
}

const SIGNAL = "magic-context ";

export function signalEvent(signal: Signal): Json {
  return { type: "tui.command.execute", properties: { command: SIGNAL + JSON.stringify(signal) } };
}

export function readSignal({ type, properties }: Json): Signal | undefined {
  const ours = type === "tui.command.execute" && properties.command.startsWith(SIGNAL);
  return ours ? JSON.parse(properties.command.slice(SIGNAL.length)) : undefined;
}
