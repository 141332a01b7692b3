// What both versions need: the daemon's connection for one project directory, and the sessions that run there.
import type { Json } from "../shim/channel.ts";
import { Daemon, disabled, isLocal, type Tell, type Welcome } from "../shim/client.ts";
import { type Advice, Conversation, type Failure, OFFLINE, type Shape } from "../shim/conversation.ts";
import type { SideCalls } from "./side.ts";

const REMEMBERED_SESSIONS = 64;
// Without the daemon there are no tools to offer, but requests are managed again as soon as it is back.
const NO_WELCOME: Welcome = { enabled: true, switches: {}, tools: [], commands: [] };

export interface Session {
  id: string;
  conversation: Conversation;
  subagent: boolean;
  /** The messages of a request that the daemon planned, until we have told it how the request went. */
  sent?: Json[];
  /** The last request, if the provider answered it with an error status. */
  refused?: { failure: Failure; advice: Advice };
  model?: string;
  /** The storing of the last run's end. The next request waits for it, or the two would cross. */
  finishing?: Promise<unknown>;
}

export interface HostSide {
  hello: Json;
  shape: Shape;
  side: SideCalls;
  /** Each as provider/id. */
  models(): Promise<string[]>;
  tell: Tell;
  showStatus(session: string, status: string): void;
}

export class Link {
  welcome = NO_WELCOME;
  private sessions = new Map<string, Session>();
  private working = new Set<Promise<unknown>>();
  private daemon: Daemon;
  private host: HostSide;

  constructor(host: HostSide) {
    const handlers = { "model.complete": this.complete.bind(this), "model.list": host.models };
    this.daemon = new Daemon({ host: "opencode", ...host.hello }, handlers, host.tell);
    this.host = host;
  }

  /** False when the host is to be left as it is. */
  async open(): Promise<boolean> {
    if (disabled()) return false;
    this.welcome = await this.daemon.connect().catch(() => NO_WELCOME); // the first request tells the user
    if (this.welcome.enabled) this.host.side.sweep().catch(() => {});
    else this.daemon.close();
    return this.welcome.enabled;
  }

  /** Waits for the last reply to be stored, and for side calls to be cancelled and cleaned up. */
  async close(): Promise<void> {
    await Promise.all([...this.sessions.values()].map(({ finishing }) => finishing));
    this.daemon.close();
    await Promise.allSettled(this.working);
  }

  find(id: string): Session | undefined {
    return this.sessions.get(id);
  }

  session(id: string, subagent: boolean): Session {
    const identity = { session: id, subagent };
    const session = this.sessions.get(id) ?? {
      id,
      subagent,
      conversation: new Conversation(this.daemon, identity, this.host.shape),
    };
    // A server runs for weeks. Forgetting a session costs no more than sending its messages again.
    this.sessions.delete(id);
    this.sessions.set(id, session);
    if (this.sessions.size > REMEMBERED_SESSIONS) this.sessions.delete([...this.sessions.keys()][0]);
    return session;
  }

  planned(session: Session, messages: Json[], model: Json): void {
    const { managed, plan } = session.conversation;
    session.sent = managed ? messages : undefined;
    session.refused = undefined;
    session.model = `${model.provider}/${model.id}`;
    this.host.showStatus(session.id, plan.status ?? OFFLINE);
  }

  finish(session: Session, work: () => Promise<unknown>): void {
    session.finishing = Promise.resolve(session.finishing)
      .then(work)
      .then(() => this.refreshStatus(session.id))
      .catch(() => {});
  }

  async delete(id: string): Promise<void> {
    this.sessions.delete(id);
    await this.daemon.call("session.delete", { session: id }).catch(() => {});
  }

  async callTool(session: string, callID: string, name: string, args: Json): Promise<Json> {
    const reply = await this.daemon.callTool({ session, call_id: callID, name, arguments: args });
    const files = reply.media.map(({ type, data }: Json) => ({ mime: type, url: `data:${type};base64,${data}` }));
    return { text: reply.text, files };
  }

  async runCommand(session: string, name: string, args: string): Promise<string> {
    return (await this.daemon.runCommand({ session, name, arguments: args })).text;
  }

  async refreshStatus(session: string): Promise<void> {
    const reply = await this.daemon.call("session.status", { session }).catch(() => undefined);
    this.host.showStatus(session, reply?.status ?? OFFLINE);
  }

  /** For a model that it does not have, the host gives an error that says nothing of the kind. */
  private async explain(error: Error, model?: string): Promise<never> {
    const isListed = !model || (await this.host.models().catch(() => [model])).includes(model);
    throw isListed ? error : new Error(`The host has no model named ${model}.`);
  }

  /** A call for no session in particular borrows the latest: as its child it stays out of the user's list. */
  private async complete(params: Json, signal: AbortSignal): Promise<Json> {
    const parent = this.find(params.session) ?? [...this.sessions.values()].findLast(({ subagent }) => !subagent);
    const work = this.host.side.complete(params, parent?.id, params.model ?? parent?.model, signal);
    this.working.add(work);
    const { text, model, tokens, finish } = await work
      .catch((error) => this.explain(error, params.model))
      .finally(() => this.working.delete(work));
    return { text, model, usage: usageOf(tokens), truncated: finish === "length" };
  }
}

/** Tells the daemon of a failed request that it planned. */
export async function reportError(session: Session, failure: Failure): Promise<Advice> {
  if (!session.sent) return {};
  session.sent = undefined;
  return session.conversation.failed(failure);
}

/** We have switched the host's automatic compaction off, so when we step aside we must start it. */
export function hostMustCompact({ overflow, stepped_aside, retry }: Advice): boolean {
  return Boolean(overflow && stepped_aside && !retry);
}

export async function reportUsage(session: Session, tokens: Json): Promise<void> {
  session.sent = undefined;
  await session.conversation.ask("session.report", { usage: usageOf(tokens) });
}

function usageOf(tokens: Json): Json {
  const { input = 0, output = 0, reasoning = 0, cache = {} } = tokens ?? {};
  return { input, output: output + reasoning, cache_read: cache.read, cache_write: cache.write };
}

/** `source` is the package that speaks to the provider, and `costs` the host's price list: one entry for each tier. */
export function describeModel(model: Json, source: string, address: string, costs: Json[]): Json {
  const cost = costs.find((each) => each && !each.tier);
  const tiers = costs.filter((each) => each?.tier?.type === "context");
  const { context = 0, input = 0, output = 0 } = model.limit ?? {};
  return {
    provider: model.providerID,
    id: model.id,
    api: source.includes("anthropic") ? "anthropic-messages" : source,
    window: input ? Math.min(context || Infinity, input + output) : context,
    max_output: output,
    prices: {
      input: cost?.input,
      output: cost?.output,
      cache_read: cost?.cache?.read,
      cache_write: cost?.cache?.write,
      tiers: tiers.map(({ tier, input, output }) => ({ above: tier.size, input, output })),
    },
    local: isLocal(address),
  };
}
