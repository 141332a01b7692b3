// What we ask of OpenCode 1 through its client. None of it may be awaited while the plugin is still loading.
import type { Json } from "../shim/channel.ts";
import { describeModel } from "./link.ts";
import { SIDE_AGENT, SIDE_TITLE, type SideApi, textOf } from "./side.ts";
import { signalEvent } from "./signals.ts";

const RECENT_MESSAGES = 8;

/** The client reports a failure in its answer instead of throwing. */
async function dataOf(request: Promise<Json>): Promise<Json> {
  const { data, error } = await request;
  if (error) throw new Error(error.data?.message ?? JSON.stringify(error));
  return data;
}

function matches(name: string, pattern: string): boolean {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replaceAll("?", ".")}$`).test(name);
}

function permitted(tool: string, rules: Json[]): boolean {
  const name = ["write", "apply_patch"].includes(tool) ? "edit" : tool;
  const rule = rules.findLast((rule) => matches(name, rule.permission));
  return !(rule?.pattern === "*" && rule.action === "deny");
}

export function lastPrompt(messages: Json[]): Json {
  return messages.findLast(({ info }) => info.role === "user")?.info;
}

/** A line for the transcript that the model never sees. The host takes it for a prompt, so it copies the last one. */
export function aside({ agent, model, system, format }: Json, text: string): Json {
  return { agent, model, variant: model.variant, system, format, parts: [{ type: "text", text, ignored: true }] };
}

export class Api1 {
  /** Answers that hold until the host reloads its config, when it loads the plugin again too. */
  private known = new Map<string, Promise<Json>>();
  private client: Json;

  constructor(client: Json) {
    this.client = client;
  }

  session(id: string): Promise<Json> {
    return dataOf(this.client.session.get({ path: { id } }));
  }

  messages(id: string, limit?: number): Promise<Json[]> {
    return dataOf(this.client.session.messages({ path: { id }, query: { limit } }));
  }

  recent(id: string): Promise<Json[]> {
    return this.messages(id, RECENT_MESSAGES);
  }

  /** Starts a run, and does not wait for it. */
  post(id: string, body: Json): Promise<void> {
    return this.client.session.promptAsync({ path: { id }, body });
  }

  /** Starts the host's own compaction, after which the host goes on with the work. */
  compact(id: string, { providerID, modelID }: Json): void {
    this.client.session.summarize({ path: { id }, body: { providerID, modelID, auto: true } }).catch(() => {});
  }

  toast(message: string, variant: string): void {
    this.client.tui.showToast({ body: { title: "Magic Context", message, variant, duration: 15_000 } }).catch(() => {});
  }

  showStatus(session: string, status: string): void {
    this.client.tui.publish({ body: signalEvent({ session, status }) }).catch(() => {});
  }

  async showOutput(id: string, text: string): Promise<void> {
    const prompt = lastPrompt(await this.messages(id));
    const busy = (await dataOf(this.client.session.status()))[id];
    // A new message would cost a new session its title, add a step to a run, or make an undo final.
    if (!prompt || busy || (await this.session(id)).revert) this.toast(text, "info");
    else await this.client.session.prompt({ path: { id }, body: { ...aside(prompt, text), noReply: true } });
  }

  async agent(name: string): Promise<Json> {
    return (await this.agents()).find((agent) => agent.name === name);
  }

  /** Only its prompt tells a title or a compaction from the agent's own request. */
  async isHelper(system: string[]): Promise<boolean> {
    const helpers = (await this.agents()).filter((agent) => agent.native && agent.hidden && agent.prompt);
    return helpers.some(({ prompt }) => system.some((text) => text.startsWith(prompt)));
  }

  async model(chosen: Json): Promise<Json> {
    const { provider, model } = await this.listed(chosen);
    const { tiers, experimentalOver200K: older } = model.cost ?? {};
    const costs = [model.cost, ...(tiers ?? [older && { ...older, tier: { type: "context", size: 200_000 } }])];
    return describeModel(model, model.api?.npm ?? "", provider?.options?.baseURL ?? model.api?.url ?? "", costs);
  }

  async names(): Promise<string[]> {
    return (await this.providers()).flatMap(({ id, models }) => Object.keys(models).map((model) => `${id}/${model}`));
  }

  async listed({ providerID, modelID }: Json): Promise<Json> {
    const provider = (await this.providers()).find((provider: Json) => provider.id === providerID);
    return { provider, model: provider?.models[modelID] ?? { providerID, id: modelID } };
  }

  /** Each has `id`, `description` and `parameters`. Those of MCP servers are missing. */
  tools({ providerID, modelID }: Json): Promise<Json[]> {
    return dataOf(this.client.tool.list({ query: { provider: providerID, model: modelID } }));
  }

  /** The messages hook is not told the agent's tools, so this repeats the host's rule: the last match decides. */
  async toolsFor({ agent, model, tools }: Json, sessionRules: Json[]): Promise<Json[]> {
    const rules = [...((await this.agent(agent))?.permission ?? []), ...sessionRules];
    const all = await this.once(`${model.providerID}/${model.modelID}`, async () => ({
      data: await this.tools(model),
    }));
    return all.filter(({ id }: Json) => tools?.[id] !== false && permitted(id, rules));
  }

  private async providers(): Promise<Json[]> {
    return (await this.once("providers", () => this.client.config.providers())).providers;
  }

  private agents(): Promise<Json[]> {
    return this.once("agents", () => this.client.app.agents());
  }

  private once(key: string, ask: () => Promise<Json>): Promise<Json> {
    const answer = this.known.get(key) ?? dataOf(ask());
    this.known.set(key, answer);
    answer.catch(() => this.known.delete(key));
    return answer;
  }
}

export function sideApi1({ session }: Json, api: Api1): SideApi {
  return {
    variants: async ({ providerID, id }) =>
      Object.keys((await api.listed({ providerID, modelID: id })).model.variants ?? {}),
    create: async (title, parentID) => (await dataOf(session.create({ body: { title, parentID } }))).id,
    async run(id, text, model) {
      const chosen = model && { providerID: model.providerID, modelID: model.id };
      const body = { agent: SIDE_AGENT, model: chosen, variant: model?.variant, parts: [{ type: "text", text }] };
      const { info, parts } = await dataOf(session.prompt({ path: { id }, body }));
      const error = info.error && (info.error.data?.message ?? info.error.name);
      const used = `${info.providerID}/${info.modelID}`;
      return { text: textOf(parts), tokens: info.tokens, model: used, finish: info.finish, error };
    },
    async remove(id) {
      await session.abort({ path: { id } });
      await session.delete({ path: { id } });
    },
    list: () => dataOf(session.list({ query: { search: SIDE_TITLE } })),
  };
}
