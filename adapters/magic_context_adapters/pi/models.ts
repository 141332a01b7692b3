// The host's models: their description and their payloads.
import type { Json } from "../shim/channel.ts";
import { extendSchema, isLocal } from "../shim/client.ts";

export function pricesOf(model: Json): Json {
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, tiers = [], longContext } = model?.cost ?? {};
  const dearer = (longContext ? [longContext] : tiers).map((tier: Json) => ({
    above: tier.inputThreshold ?? tier.inputTokensAbove, // OMP's name, then Pi's
    input: tier.input,
    output: tier.output,
  }));
  return { input, output, cache_read: cacheRead, cache_write: cacheWrite, tiers: dearer };
}

export function describeModel(model: Json): Json {
  return {
    provider: model?.provider,
    id: model?.id,
    api: model?.api,
    window: model?.contextWindow ?? 0,
    max_output: model?.maxTokens ?? 0,
    prices: pricesOf(model),
    local: isLocal(model?.baseUrl ?? ""),
    cache_ttl: process.env.PI_CACHE_RETENTION === "long" ? 3600 : 0,
  };
}

export function usageOf({ usage }: Json): Json {
  return { input: usage?.input, output: usage?.output, cache_read: usage?.cacheRead, cache_write: usage?.cacheWrite };
}

// The ways from a payload to a tool, and from a tool to its schema, on the wires of the various providers.
const TO_TOOL = ["request", "config", "toolConfig", "tools", "functionDeclarations", "function", "toolSpec"];
// Newer models take tools in the middle of the conversation, or only there.
const TO_ADDED_TOOL = ["input", "messages", "content", "tool", "definition"];
const TO_SCHEMA = ["input_schema", "parameters", "parametersJsonSchema", "inputSchema", "json"];

function changed(node: Json, keys: string[], change: (inner: Json) => Json): Json {
  return { ...node, ...Object.fromEntries(keys.filter((key) => node[key]).map((key) => [key, change(node[key])])) };
}

/** With a Claude subscription, Pi sends `bash` as `Bash`, and OMP as `_bash`. */
function ownName(sent: string): string {
  return sent.replace(/^_/, "").toLowerCase();
}

/** OpenAI's strict mode knows no optional property: each must be required, and may be null. */
function extendStrictly(schema: Json, properties: Json): Json {
  const nullable = Object.entries(properties).map(([name, kind]) => [name, { anyOf: [kind, { type: "null" }] }]);
  const required = [...new Set([...(schema.required ?? []), ...Object.keys(properties)])];
  return { ...extendSchema(schema, Object.fromEntries(nullable)), required };
}

/** Adds properties to the outgoing schemas only. Registering a host's tool again would make Pi exit. */
export function extendTools(node: Json, extra: Record<string, Json> = {}): Json {
  if (typeof node !== "object" || !node) return node;
  if (Array.isArray(node)) return node.map((inner) => extendTools(inner, extra));
  if (typeof node.name !== "string")
    return changed(node, [...TO_TOOL, ...TO_ADDED_TOOL], (inner) => extendTools(inner, extra));
  const name = ownName(node.name);
  if (!Object.hasOwn(extra, name)) return node;
  const add = node.strict && !node.input_schema ? extendStrictly : extendSchema;
  const extend = (schema: Json): Json =>
    schema.properties ? add(schema, extra[name]) : changed(schema, TO_SCHEMA, extend);
  return extend(node);
}

/** Takes tools out of an outgoing payload. The host's list of active tools is the user's, and stays as it is. */
export function withoutTools(node: Json, names: string[]): Json {
  if (typeof node !== "object" || !node) return node;
  if (!Array.isArray(node)) return changed(node, TO_TOOL, (inner) => withoutTools(inner, names));
  const others = node.filter((tool) => !names.includes(ownName((tool.function ?? tool.toolSpec ?? tool).name ?? "")));
  return others.map((inner) => withoutTools(inner, names));
}
