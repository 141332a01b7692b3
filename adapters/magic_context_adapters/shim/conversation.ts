// One session. It sends the daemon only what it has not seen, and keeps the last view for when it cannot be reached.
import { type Json, Refusal } from "./channel.ts";
import type { Daemon } from "./client.ts";
import type { Mark } from "./marks.ts";
import { applyPatches, type Patch } from "./patches.ts";

export const OFFLINE = "ctx offline";
/** Starts a run again on a host that has given up on a request which the daemon can mend. */
export const GO_ON = "The last request was refused. Go on.";
// Far below the daemon's limit on a frame, even at three bytes a character.
const PIECE_CHARACTERS = 32_000_000;

export interface Plan {
  patches: Patch[];
  marks: Mark[];
  status?: string;
  checkpoint?: boolean;
  extend?: Record<string, Json>;
  refuse?: string;
  stepped_aside?: boolean;
}

/** A request that failed. `overflow` is the host's own verdict. */
export interface Failure {
  error: string;
  status?: number;
  overflow?: boolean;
}

/** What the daemon makes of a failure. */
export interface Advice {
  retry?: boolean;
  overflow?: boolean;
  stepped_aside?: boolean;
}

/** What must be known of a host's messages. */
export interface Shape {
  /** Two messages with the same key, at the same place, are the same. */
  keyOf(message: Json): string;
  /** Leaves out what the daemon has no use for. */
  slim?(message: Json): Json;
}

function sharedLength(keys: string[], others: string[]): number {
  const first = keys.findIndex((key, index) => key !== others[index]);
  return first < 0 ? keys.length : first;
}

/** Splits a list into pieces that each fit a frame. There is always one. */
function inPieces(messages: Json[]): Json[][] {
  const pieces: Json[][] = [[]];
  let size = 0;
  for (const message of messages) {
    const { length } = JSON.stringify(message);
    if (size && size + length > PIECE_CHARACTERS) {
      pieces.push([]);
      size = 0;
    }
    pieces[pieces.length - 1].push(message);
    size += length;
  }
  return pieces;
}

/** How long a list must be for this patch to apply. */
function reach({ op, path, value }: Patch): number {
  const index = Number(path[0]);
  if (path.length === 1 && op === "insert") return index;
  return index + (path.length === 1 && op === "cut" ? value : 1);
}

export class Conversation {
  plan: Plan = { patches: [], marks: [] };
  /** Whether the daemon planned the latest request. */
  managed = false;
  /** The keys of the list that the daemon holds. */
  keys: string[] = [];
  private planned: string[] = [];
  private held: Patch[] = [];
  private view: Json[] = [];
  private checkpointed = false;
  private missed = false;
  private revision?: string;
  private fixed?: string;
  private daemon: Daemon;
  private identity: Json;
  private shape: Shape;

  /** `identity` holds `session`, and may hold `directory` and `subagent`. */
  constructor(daemon: Daemon, identity: Json, shape: Shape) {
    this.daemon = daemon;
    this.identity = identity;
    this.shape = shape;
  }

  /** The messages to send. Never throws. `facts` holds `model`, `tools`, `fixed` and `marks`. */
  async prepare(messages: Json[], facts: Json): Promise<Json[]> {
    const held = this.held.length;
    try {
      const plan = await this.sync("session.prepare", messages, { ...facts, missed: this.missed, held });
      plan.patches = this.held = [...this.held.slice(0, plan.same ?? 0), ...plan.patches];
      this.view = applyPatches(messages, plan.patches);
      [this.plan, this.planned, this.managed] = [plan, this.keys, true];
      this.missed = this.checkpointed = false;
      this.daemon.outage();
      return this.view;
    } catch (error) {
      this.missed = true;
      this.daemon.outage(error);
      const { patches, marks, extend } = this.plan;
      [this.plan, this.managed] = [{ patches, marks, extend }, false];
      // A daemon that cannot write can still read the view that it stored before the host started.
      return error instanceof Refusal && !this.planned.length ? this.peek(messages) : this.lastView(messages);
    }
  }

  /** The messages to send in a side request, which shares the history and must not advance it. Never throws. */
  async peek(messages: Json[]): Promise<Json[]> {
    const answer = await this.sendList("session.peek", messages, {}).catch(() => undefined);
    return answer ? applyPatches(messages, answer.patches) : this.lastView(messages);
  }

  /** Stores the messages without planning. Never throws: the next request sends what is missing. */
  async record(messages: Json[]): Promise<void> {
    await this.sync("session.record", messages, {}).catch(() => {});
  }

  /** The answer to the host's compaction: null when there is nothing to gain, and undefined without the daemon. */
  async checkpoint(reason: string): Promise<Json> {
    const answer = await this.ask("session.checkpoint", { reason });
    if (answer !== null) this.checkpointed = Boolean(answer);
    return answer;
  }

  /** Says that the last request failed. The caller must send it again if the advice is to `retry`. Never throws. */
  async failed(failure: Failure): Promise<Advice> {
    return (await this.ask("session.report", { ...failure, may_repeat: true })) ?? {};
  }

  /** For any other method about this session. Gives undefined when the daemon does not answer. */
  ask(method: string, params: Json = {}): Promise<Json> {
    return this.daemon.call(method, { ...this.identity, ...params }).catch(() => undefined);
  }

  /** As much of the last view as holds for this list, which an undo or a compaction may have changed. */
  private lastView(messages: Json[]): Json[] {
    const keys = messages.map(this.shape.keyOf);
    // A checkpoint of ours changes how the list begins, and the last view still stands for all of that.
    const end = this.checkpointed ? keys.lastIndexOf(this.planned.at(-1) ?? "") : -1;
    if (end >= 0) return [...this.view, ...messages.slice(end + 1)];
    const shared = sharedLength(keys, this.planned);
    const holding = this.plan.patches.filter((patch) => shared && reach(patch) <= shared);
    return applyPatches(messages, holding);
  }

  private async sendList(method: string, messages: Json[], params: Json): Promise<Json> {
    const pieces = inPieces(this.shape.slim ? messages.map(this.shape.slim) : messages);
    const last = pieces.pop();
    const batch = pieces.length ? crypto.randomUUID() : undefined;
    for (const piece of pieces) await this.daemon.call("session.stage", { batch, messages: piece });
    return this.daemon.call(method, { ...this.identity, ...params, batch, messages: last });
  }

  private async sync(method: string, messages: Json[], facts: Json): Promise<Json> {
    const send = (keep: number) => {
      const fixed = keep && facts.fixed === this.fixed ? undefined : facts.fixed;
      this.fixed = facts.fixed;
      return this.sendList(method, messages.slice(keep), { ...facts, fixed, revision: this.revision, keep });
    };
    const keys = messages.map(this.shape.keyOf);
    const keep = sharedLength(keys, this.keys);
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
