// A host's side of docs/protocol.md: the connection, and one Conversation for each session.
import { Channel, type Handlers, type Json, Refusal } from "./channel.ts";
import type { Mark } from "./marks.ts";
import { applyPatches, type Patch } from "./patches.ts";

// Setup fills in a command that works without PATH.
const COMMAND: string[] = ["magic-context"];
// OMP gives up on a hook after 30 s and sends the whole history, so we must give up first.
const DEADLINE_MS = 25_000;
const PAUSE_MS = 5000;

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

export interface Plan {
  patches: Patch[];
  marks: Mark[];
  status?: string;
  rebuild?: string;
  checkpoint?: boolean;
  extend?: Record<string, Json>;
  refuse?: string;
}

// Hosts load a plugin again for a new session or directory, but switches belong to the process.
const FROZEN = Symbol.for("magic-context.switches");

export function disabled(): boolean {
  return !["", "0", "false"].includes(process.env.MAGIC_CONTEXT_DISABLE?.toLowerCase() ?? "");
}

export function guidanceFor(tools: ToolSpec[], allowed: string[]): string {
  return tools.flatMap((tool) => (allowed.includes(tool.name) && tool.guidance) || []).join("\n");
}

export class Daemon {
  private hello: Json;
  private handlers: Handlers;
  private warn: (text: string) => void;
  private channel?: Channel;
  private opening?: Promise<Welcome>;
  private failure?: { error: Error; until: number };
  private warned = false;

  constructor(hello: Json, handlers: Handlers, warn: (text: string) => void) {
    this.hello = { protocol: 1, pid: process.pid, side_calls: "model.complete" in handlers, ...hello };
    this.handlers = { notice: ({ text }) => warn(text), ...handlers };
    this.warn = warn;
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
        throw this.pause(error, PAUSE_MS);
      },
    );
    return this.opening;
  }

  async call(method: string, params: Json, deadline = DEADLINE_MS): Promise<Json> {
    await this.connect();
    const started = performance.now();
    try {
      return await this.channel?.call(method, params, deadline);
    } catch (error) {
      const hung = !(error instanceof Refusal) && performance.now() - started > 0.9 * deadline;
      throw hung ? this.pause(error as Error, 12 * PAUSE_MS) : error;
    }
  }

  /** Tells the user of an outage once. Call it with nothing when the daemon has answered again. */
  outage(error?: unknown): void {
    if (error && !this.warned) {
      const cause = (error as Error).message;
      this.warn(`Magic Context is not available (${cause}). Your work goes on; run \`magic-context doctor\`.`);
    }
    this.warned = Boolean(error);
  }

  close(): void {
    this.channel?.close();
  }

  private pause(error: Error, ms: number): Error {
    this.failure = { error, until: performance.now() + ms };
    return error;
  }
}

/** Sends the daemon only what it has not seen, and remembers the last view for when it cannot be reached. */
export class Conversation {
  plan: Plan = { patches: [], marks: [] };
  /** Whether the daemon planned the latest request. */
  managed = false;
  /** The keys of the list that the daemon holds. */
  keys: string[] = [];
  private planned: string[] = [];
  private view: Json[] = [];
  private missed = false;
  private revision?: string;
  private fixed?: string;
  private daemon: Daemon;
  private identity: Json;
  private keyOf: (message: Json) => string;

  /** `identity` holds `session`, and may hold `directory` and `subagent`. A message with the same key is the same. */
  constructor(daemon: Daemon, identity: Json, keyOf: (message: Json) => string) {
    this.daemon = daemon;
    this.identity = identity;
    this.keyOf = keyOf;
  }

  /** The messages to send. Never throws. `facts` holds `model`, `tools`, `fixed` and `marks`. */
  async prepare(messages: Json[], facts: Json): Promise<Json[]> {
    const keys = messages.map(this.keyOf);
    try {
      const plan = await this.sync("session.prepare", messages, keys, { ...facts, missed: this.missed });
      const patched = applyPatches(messages, plan.patches);
      [this.plan, this.planned, this.view, this.managed] = [plan, keys, patched, true];
      this.missed = false;
      this.daemon.outage();
      return patched;
    } catch (error) {
      this.missed = true;
      this.daemon.outage(error);
      const { patches, marks, extend } = this.plan;
      [this.plan, this.managed] = [{ patches, marks, extend }, false];
      if (this.planned.every((key, index) => key === keys[index])) return applyPatches(messages, patches);
      // A checkpoint changes how the list begins, and the last view still stands for all of that.
      const end = keys.lastIndexOf(this.planned.at(-1) ?? "");
      return end < 0 ? messages : [...this.view, ...messages.slice(end + 1)];
    }
  }

  /** Stores the messages without planning. Never throws: the next request sends what is missing. */
  async record(messages: Json[]): Promise<void> {
    await this.sync("session.record", messages, messages.map(this.keyOf), {}).catch(() => {});
  }

  /** For any other method about this session. Gives undefined when the daemon does not answer. */
  ask(method: string, params: Json = {}): Promise<Json> {
    return this.daemon.call(method, { ...this.identity, ...params }).catch(() => undefined);
  }

  private async sync(method: string, messages: Json[], keys: string[], facts: Json): Promise<Json> {
    const send = (keep: number) => {
      const fixed = keep && facts.fixed === this.fixed ? undefined : facts.fixed;
      this.fixed = facts.fixed;
      const rest = { revision: this.revision, keep, messages: messages.slice(keep) };
      return this.daemon.call(method, { ...this.identity, ...facts, fixed, ...rest });
    };
    let keep = 0;
    while (keep < keys.length && keys[keep] === this.keys[keep]) keep++;
    this.keys = [];
    // Both methods are safe to repeat, so a daemon that died under the call gets one more try.
    let reply = await send(keep).catch((error) =>
      error instanceof Refusal ? Promise.reject(error) : { resync: true },
    );
    if (reply.resync) reply = await send(0);
    [this.keys, this.revision] = [keys, reply.revision];
    return reply;
  }
}
