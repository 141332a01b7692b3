// What we ask of OpenCode 1 through its client. None of it may be awaited while the plugin is still loading.
import type { Json } from "../shim/channel.ts";
import { describeModel } from "./link.ts";
import { SIDE_AGENT, SIDE_TITLE, type SideApi, textOf } from "./side.ts";

/** The client reports a failure in its answer instead of throwing. */
export async function dataOf(request: Promise<Json>): Promise<Json> {
  const { data, error } = await request;
  if (error) throw new Error(error.data?.message ?? JSON.stringify(error));
  return data;
}

function matches(name: string, pattern: string): boolean {
  const source = pattern
    .replace(/[.+^${}()|[\]\\]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${source}$`).test(name);
}

/** The messages hook is not told the agent's tools, so this repeats the host's rule: the last match decides. */
export function permitted(tool: string, rules: Json[]): boolean {
  const name = ["write", "apply_patch"].includes(tool) ? "edit" : tool;
  const rule = rules.findLast((rule) => matches(name, rule.permission));
  return !(rule?.pattern === "*" && rule.action === "deny");
}

/** Facts that hold until the host reloads its config, when it loads the plugin again too. */
export class Catalog {
  private known = new Map<string, Promise<Json>>();
  private client: Json;

  constructor(client: Json) {
    this.client = client;
  }

  agents(): Promise<Json[]> {
    return this.once("agents", () => this.client.app.agents());
  }

  async model({ providerID, modelID }: Json): Promise<Json> {
    const { providers } = await this.once("providers", () => this.client.config.providers());
    const provider = providers.find((provider: Json) => provider.id === providerID);
    const model = provider?.models[modelID] ?? { providerID, id: modelID };
    return describeModel(model, model.api?.npm ?? "", provider?.options?.baseURL ?? model.api?.url ?? "", model.cost);
  }

  /** Each has `id`, `description` and `parameters`. Those of MCP servers are missing. */
  tools({ providerID, modelID }: Json): Promise<Json[]> {
    const query = { provider: providerID, model: modelID };
    return this.once(`tools ${providerID}/${modelID}`, () => this.client.tool.list({ query }));
  }

  private once(key: string, ask: () => Promise<Json>): Promise<Json> {
    const answer = this.known.get(key) ?? dataOf(ask());
    this.known.set(key, answer);
    answer.catch(() => this.known.delete(key));
    return answer;
  }
}

export function sideApi1({ session }: Json): SideApi {
  return {
    create: async (title, parentID) => (await dataOf(session.create({ body: { title, parentID } }))).id,
    async run(id, text, model) {
      const chosen = model && { providerID: model.providerID, modelID: model.id };
      const body = { agent: SIDE_AGENT, model: chosen, parts: [{ type: "text", text }] };
      const { info, parts } = await dataOf(session.prompt({ path: { id }, body }));
      const error = info.error && (info.error.data?.message ?? info.error.name);
      return { text: textOf(parts), tokens: info.tokens, model: `${info.providerID}/${info.modelID}`, error };
    },
    async remove(id) {
      await session.abort({ path: { id } });
      await session.delete({ path: { id } });
    },
    list: () => dataOf(session.list({ query: { search: SIDE_TITLE } })),
  };
}

/** Adds a line to the transcript that the model never sees. The host takes it for a prompt, so it copies the last. */
export function aside(prompt: Json, text: string): Json {
  const { agent, model, system, format } = prompt;
  return { agent, model, variant: model.variant, system, format, parts: [{ type: "text", text, ignored: true }] };
}
