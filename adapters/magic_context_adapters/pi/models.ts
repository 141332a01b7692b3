// The host's models: their description, their payloads, and side calls with the user's own login.
import type { Json } from "../shim/channel.ts";
import { isLocal } from "../shim/client.ts";

export function describeModel(model: Json): Json {
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = model?.cost ?? {};
  return {
    provider: model?.provider,
    id: model?.id,
    api: model?.api,
    window: model?.contextWindow ?? 0,
    max_output: model?.maxTokens ?? 0,
    prices: { input, output, cache_read: cacheRead, cache_write: cacheWrite },
    local: isLocal(model?.baseUrl ?? ""),
    cache_ttl: process.env.PI_CACHE_RETENTION === "long" ? 3600 : 0,
  };
}

export function usageOf({ usage }: Json): Json {
  return { input: usage?.input, output: usage?.output, cache_read: usage?.cacheRead, cache_write: usage?.cacheWrite };
}

/** Adds properties to the outgoing schemas only. Registering a host's tool again would make Pi exit. */
export function extendTools(payload: Json, extra: Record<string, Json> = {}): Json {
  const extend = (tool: Json): Json => {
    if (tool.function) return { ...tool, function: extend(tool.function) };
    const field = tool.input_schema ? "input_schema" : "parameters";
    const schema = tool[field];
    if (!Object.hasOwn(extra, tool.name) || !schema?.properties || tool.strict) return tool;
    return { ...tool, [field]: { ...schema, properties: { ...schema.properties, ...extra[tool.name] } } };
  };
  return Array.isArray(payload?.tools) ? { ...payload, tools: payload.tools.map(extend) } : payload;
}

export async function complete(ctx: Json, omp: boolean, params: Json, signal: AbortSignal): Promise<Json> {
  if (!ctx) throw new Error("The host has no session yet.");
  const [provider, ...id] = params.model?.split("/") ?? [];
  const model = params.model ? ctx.modelRegistry.find(provider, id.join("/")) : ctx.model;
  if (!model) throw new Error(`The host has no model named ${params.model}.`);
  const messages = [{ role: "user", content: [{ type: "text", text: params.prompt }], timestamp: Date.now() }];
  // Nothing reads this prompt twice, so writing it to the cache would only cost.
  const options = { maxTokens: params.max_tokens, signal, cacheRetention: "none" };
  let reply: Json;
  if (omp) {
    // @ts-expect-error: only the host can resolve this
    const { completeSimple } = await import("@earendil-works/pi-ai");
    const apiKey = ctx.modelRegistry.resolver(model, ctx.sessionManager.getSessionId());
    reply = await completeSimple(model, { systemPrompt: [params.system], messages }, { ...options, apiKey });
  } else {
    reply = await ctx.modelRegistry.streamSimple(model, { systemPrompt: params.system, messages }, options).result();
  }
  if (["error", "aborted"].includes(reply.stopReason)) throw new Error(reply.errorMessage ?? reply.stopReason);
  const text = reply.content.map((block: Json) => (block.type === "text" ? block.text : "")).join("");
  return {
    text,
    model: `${model.provider}/${model.id}`,
    usage: usageOf(reply),
    truncated: reply.stopReason === "length",
  };
}
