// A host's side of docs/protocol.md: the connection to the daemon.
import { Channel, type Handlers, type Json, Refusal, Silence } from "./channel.ts";

// Setup fills in a command that works without PATH.
const COMMAND: string[] = ["magic-context"];
// OMP gives up on a hook after 30 s and sends the whole history, so we must give up first.
const DEADLINE_MS = 25_000;
const COMMAND_DEADLINE_MS = 1_800_000;
// Trying a daemon that is dead costs a moment, and one that hangs costs the whole deadline.
const PAUSE_MS = { failed: 5000, silent: 60_000 };

export interface ToolSpec {
  name: string;
  description: string;
  parameters: Json;
  guidance: string;
}

export interface Welcome {
  enabled: boolean;
  switches: Record<string, boolean>;
  tools: ToolSpec[];
  commands: { name: string; description: string }[];
  extend?: Record<string, Json>;
}

// Hosts load a plugin again for a new session or directory, but switches belong to the process.
const FROZEN = Symbol.for("magic-context.switches");

export function disabled(): boolean {
  return !["", "0", "false"].includes(process.env.MAGIC_CONTEXT_DISABLE?.toLowerCase() ?? "");
}

export function guidanceFor(tools: ToolSpec[], allowed: string[]): string {
  return tools.flatMap((tool) => (allowed.includes(tool.name) && tool.guidance) || []).join("\n");
}

export function extendSchema(schema: Json, properties: Json): Json {
  return { ...schema, properties: { ...schema.properties, ...properties } };
}

/** For a side call. Providers count reasoning as output, and refuse a limit above the model's own. */
export function outputLimit({ max_tokens, reasoning_tokens = 0 }: Json, most?: number): number {
  return Math.min(max_tokens + reasoning_tokens, most || max_tokens);
}

export function isLocal(address: string): boolean {
  return /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])([:/]|$)/.test(address);
}

export function unavailable(error: unknown): string {
  return `Magic Context is not available: ${(error as Error).message.replace(/\.$/, "")}.`;
}

/** Shows the user a line that the model never sees. */
export type Tell = (text: string, level: "info" | "warning") => void;

export class Daemon {
  private hello: Json;
  private handlers: Handlers;
  private tell: Tell;
  private channel?: Channel;
  private opening?: Promise<Welcome>;
  private failure?: { error: Error; until: number };
  private warned = false;

  constructor(hello: Json, handlers: Handlers, tell: Tell) {
    const answers = { side_calls: "model.complete" in handlers, lists_models: "model.list" in handlers };
    this.hello = { protocol: 1, pid: process.pid, ...answers, ...hello };
    this.handlers = { notice: ({ text, level }) => tell(text, level ?? "warning"), ...handlers };
    this.tell = tell;
  }

  /** Connects if need be. After a failure it fails at once for a while, so a broken daemon costs the user little. */
  connect(): Promise<Welcome> {
    if (this.failure && performance.now() < this.failure.until) return Promise.reject(this.failure.error);
    if (this.opening && !this.channel?.closed) return this.opening;
    const shared = globalThis as Json;
    const channel = new Channel([...COMMAND, "connect"], this.handlers);
    this.channel = channel;
    this.opening = channel.call("initialize", { ...this.hello, switches: shared[FROZEN] }, DEADLINE_MS).then(
      (welcome) => {
        shared[FROZEN] ??= welcome.switches;
        return welcome;
      },
      (error) => {
        channel.close();
        throw this.pause(error);
      },
    );
    return this.opening;
  }

  async call(method: string, params: Json, deadline = DEADLINE_MS): Promise<Json> {
    await this.connect();
    return this.channel?.call(method, params, deadline).catch((error) => {
      throw error instanceof Silence ? this.pause(error) : error;
    });
  }

  /** Gives `text` and `media`. What it throws is meant for the model. */
  async callTool(params: Json): Promise<Json> {
    const reply = await this.call("tool.call", params).catch((error) => {
      throw error instanceof Refusal ? error : new Error(`${unavailable(error)} Try once more, then go on without it.`);
    });
    if (reply.error) throw new Error(reply.text);
    return reply;
  }

  /** What to show the user. Never throws. */
  runCommand(params: Json): Promise<{ text: string; failed?: boolean }> {
    return this.call("command.run", params, COMMAND_DEADLINE_MS).catch((error) => ({
      text: `/${params.name} failed: ${error.message}`,
      failed: true,
    }));
  }

  /** Tells the user of an outage once. Call it with nothing when the daemon has answered again. */
  outage(error?: unknown): void {
    if (error && !this.warned) {
      this.tell(`${unavailable(error)} Your work goes on; run \`magic-context doctor\`.`, "warning");
    }
    this.warned = Boolean(error);
  }

  close(): void {
    this.channel?.close();
  }

  private pause(error: Error): Error {
    this.failure = { error, until: performance.now() + PAUSE_MS[error instanceof Silence ? "silent" : "failed"] };
    return error;
  }
}
