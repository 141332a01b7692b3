// Side calls. Each runs in a child session of its own, which is the only way to the user's login that reports usage.
import type { Json } from "../shim/channel.ts";

export const SIDE_TITLE = "Magic Context side call";
export const SIDE_AGENT = "magic-context";
// The host picks among these variants of a model for its own titles.
const LEAST_EFFORT = ["none", "minimal", "low"];

interface SideReply {
  text: string;
  tokens: Json;
  model: string;
  finish?: string;
  error?: string;
}

/** The steps of a side call, as one version of the host spells them. */
export interface SideApi {
  variants(model: Json): Promise<string[]>;
  create(title: string, parentID: string | undefined, model: Json): Promise<string>;
  run(id: string, prompt: string, model: Json): Promise<SideReply>;
  remove(id: string): Promise<unknown>;
  list(): Promise<Json[]>;
}

function running(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export class SideCalls {
  /** The parameters of each call in flight, by its session. The hooks look here to keep out of these sessions. */
  active = new Map<string, Json>();
  private api: SideApi;

  constructor(api: SideApi) {
    this.api = api;
  }

  async complete(params: Json, parent: string | undefined, name: string | undefined, signal: AbortSignal) {
    const model = name ? await this.withLeastEffort(name) : undefined;
    const id = await this.api.create(`${SIDE_TITLE} ${process.pid}`, parent, model);
    this.active.set(id, params);
    try {
      signal.throwIfAborted();
      const cancelled = new Promise<never>((_, reject) =>
        signal.addEventListener("abort", () => reject(signal.reason)),
      );
      const reply = await Promise.race([this.api.run(id, params.prompt, model), cancelled]);
      if (reply.error) throw new Error(reply.error);
      return reply;
    } finally {
      await this.api.remove(id).catch(() => {});
      this.active.delete(id);
    }
  }

  private async withLeastEffort(name: string): Promise<Json> {
    const [providerID, ...rest] = name.split("/");
    const model = { providerID, id: rest.join("/") };
    const variants = await this.api.variants(model);
    return { ...model, variant: LEAST_EFFORT.find((variant) => variants.includes(variant)) };
  }

  /** Removes what a host that was killed in mid-call has left. */
  async sweep(): Promise<void> {
    for (const session of await this.api.list()) {
      if (isSideCall(session) && !running(Number(session.title.slice(SIDE_TITLE.length))))
        await this.api.remove(session.id);
    }
  }
}

export function isSideCall(session: Json): boolean {
  return new RegExp(`^${SIDE_TITLE} \\d+$`).test(session?.title ?? "");
}

export function textOf(parts: Json[]): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}
