// Side calls with the user's own login, shaped as the host shapes its own summaries and titles.
import { randomUUID } from "node:crypto";
import type { Json } from "../shim/channel.ts";
import { outputLimit } from "../shim/client.ts";
import { pricesOf, usageOf } from "./models.ts";

const EFFORTS = ["minimal", "low", "medium", "high"];

function askOmp(ai: Json, ctx: Json, model: Json, { system, messages }: Json, options: Json): Promise<Json> {
  const sessionId = ctx.sessionManager.getSessionId();
  const apiKey = ctx.modelRegistry.resolver(model, sessionId);
  const own = { apiKey, sessionId, initiatorOverride: "agent", disableReasoning: true };
  return ai.completeSimple(model, { systemPrompt: [system], messages }, { ...options, ...own });
}

function askPi(ai: Json, ctx: Json, model: Json, { system, messages }: Json, options: Json): Promise<Json> {
  const levels = model.thinkingLevelMap ?? {};
  const own = {
    // Some providers require an id. With the session's, this call would replace the conversation on their server.
    sessionId: randomUUID(),
    // A model that cannot stop reasoning would otherwise do so at its default effort.
    reasoning: levels.off === null ? EFFORTS.find((effort) => levels[effort] !== null) : undefined,
    headers: model.provider === "github-copilot" ? { "X-Initiator": "agent" } : undefined,
    identity: { attribution: ai.PI_ATTRIBUTION },
  };
  return ctx.modelRegistry.streamSimple(model, { systemPrompt: system, messages }, { ...options, ...own }).result();
}

export async function complete(ctx: Json, omp: boolean, params: Json, signal: AbortSignal): Promise<Json> {
  if (!ctx) throw new Error("The host has no session yet.");
  const [provider, ...id] = params.model?.split("/") ?? [];
  const model = params.model ? ctx.modelRegistry.find(provider, id.join("/")) : ctx.model;
  if (!model) throw new Error(`The host has no model named ${params.model}.`);
  const messages = [{ role: "user", content: [{ type: "text", text: params.prompt }], timestamp: Date.now() }];
  // Nothing reads this prompt twice, so writing it to the cache would only cost.
  const options = { maxTokens: outputLimit(params, model.maxTokens), signal, cacheRetention: "none" };
  // @ts-expect-error: only the host can resolve this
  const ai = await import("@earendil-works/pi-ai");
  const reply = await (omp ? askOmp : askPi)(ai, ctx, model, { system: params.system, messages }, options);
  if (["error", "aborted"].includes(reply.stopReason)) throw new Error(reply.errorMessage ?? reply.stopReason);
  const text = reply.content.map((block: Json) => (block.type === "text" ? block.text : "")).join("");
  return {
    text,
    model: `${model.provider}/${model.id}`,
    usage: usageOf(reply),
    prices: pricesOf(model),
    truncated: reply.stopReason === "length",
  };
}
