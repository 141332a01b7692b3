// What the host does about its prompt cache: the life that it asks for, and the requests that keep it warm.
import type { Json } from "../shim/channel.ts";
import { usageOf } from "./models.ts";

// Pi refreshes only where it expects to save this many dollars, and only for so long after a request.
const LEAST_SAVING = 0.05;
const PI_SECONDS = { idle: 1800, running: 3600 };
// OMP refreshes on Anthropic's own API at fixed times, and tells no extension.
const OMP_EVERY = 285;
const OMP_MOST = 3;

const now = () => Date.now() / 1000;

export class HostCache {
  private sent = 0;
  private prompt = 0;
  private hour = false;
  private refreshes: number[] = [];
  private declined = { least_prompt: 0, until: 0 };
  private omp: boolean;

  constructor(pi: Json, omp: boolean) {
    this.omp = omp;
    pi.on("cache_warming_decision", (event: Json, ctx: Json) => {
      const saving = event.continuationProbability * event.missCost - event.warmCost;
      const until = this.sent + (ctx.isIdle() ? PI_SECONDS.idle : PI_SECONDS.running);
      if (event.action === "warm") this.refreshes.push(now());
      else if (saving > 0) this.declined = { least_prompt: (this.prompt * LEAST_SAVING) / saving, until };
    });
  }

  /** For `session.prepare`: what has happened since the last request. */
  warming(model: Json): Json {
    const { sent, declined } = this;
    const unseen = this.omp && sent && !this.hour && model?.baseUrl?.startsWith("https://api.anthropic.com");
    const count = unseen ? Math.min(OMP_MOST, Math.floor((now() - sent) / OMP_EVERY)) : this.refreshes.length;
    const last = this.refreshes.at(-1) ?? sent + count * OMP_EVERY;
    [this.sent, this.refreshes, this.declined] = [now(), [], { least_prompt: 0, until: 0 }];
    const least_prompt = now() < declined.until ? declined.least_prompt : 0;
    return { refreshes: Math.max(0, count), idle: count > 0 ? Math.max(0, now() - last) : 0, least_prompt };
  }

  /** Notes the life that a payload asks for. */
  see(payload: Json): void {
    const blocks = [payload, ...[payload?.system, payload?.messages?.at?.(-1)?.content].flat()];
    this.hour = blocks.some((block) => block?.cache_control?.ttl === "1h");
  }

  /** For `session.report`. Not every server says how long it keeps what it wrote. */
  usage(message: Json): Json {
    const { input = 0, cacheRead = 0, cacheWrite = 0, cacheWrite1h, cttl } = message.usage ?? {};
    this.prompt = input + cacheRead + cacheWrite;
    const long = cttl ? (cttl.ephemeral1h ?? 0) : cacheWrite1h || (this.hour ? cacheWrite : cacheWrite1h);
    return { ...usageOf(message), cache_write_long: long };
  }
}
