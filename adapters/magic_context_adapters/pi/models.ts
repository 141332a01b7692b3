// The host's models: their description, their payloads, and side calls with the user's own login.
import type { Json } from "../shim/channel.ts";
import { extendSchema, isLocal } from "../shim/client.ts";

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

// The ways from a payload to a tool, and from a tool to its schema, on the wires of the various providers.
const TO_TOOL = ["request", "config", "toolConfig", "tools", "functionDeclarations", "function", "toolSpec"];
const TO_SCHEMA = ["input_schema", "parameters", "parametersJsonSchema", "inputSchema", "json"];

function changed(node: Json, keys: string[], change: (inner: Json) => Json): Json {
  return { ...node, ...Object.fromEntries(keys.filter((key) => node[key]).map((key) => [key, change(node[key])])) };
}

/** Adds properties to the outgoing schemas only. Registering a host's tool again would make Pi exit. */
export function extendTools(node: Json, extra: Record<string, Json> = {}): Json {
  if (typeof node !== "object" || !node) return node;
  if (Array.isArray(node)) return node.map((inner) => extendTools(inner, extra));
  if (!Object.hasOwn(extra, node.name)) return changed(node, TO_TOOL, (inner) => extendTools(inner, extra));
  const extend = (schema: Json): Json =>
    schema.properties ? extendSchema(schema, extra[node.name]) : changed(schema, TO_SCHEMA, extend);
  return node.strict ? node : extend(node);
}

/** Takes tools out of an outgoing payload. The host's list of active tools is the user's, and stays as it is. */
export function withoutTools(node: Json, names: string[]): Json {
  if (typeof node !== "object" || !node) return node;
  if (!Array.isArray(node)) return changed(node, TO_TOOL, (inner) => withoutTools(inner, names));
  const others = node.filter((tool) => !names.includes((tool.function ?? tool.toolSpec ?? tool).name));
  return others.map((inner) => withoutTools(inner, names));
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
