// What we ask of OpenCode 2 through the plugin's context.
import type { Json } from "../shim/channel.ts";
import { describeModel } from "./link.ts";
import { SIDE_TITLE, type SideApi, textOf } from "./side.ts";

const DENY_ALL = [{ action: "*", resource: "*", effect: "deny" }];

/** Tool and system messages have no id, and a change of model adds or removes reasoning. */
export function keyOf2({ id, role, content }: Json): string {
  return `${role} ${content.length} ${id ?? content[0]?.id ?? content[0]?.text}`;
}

async function listed(ctx: Json, { providerID, id }: Json): Promise<Json> {
  const models: Json[] = (await ctx.model.list()).data;
  return models.find((model) => model.providerID === providerID && model.id === id) ?? { providerID, id };
}

export async function modelOf(ctx: Json, chosen: Json): Promise<Json> {
  const model = await listed(ctx, chosen);
  const cache_ttl = model.settings?.cache?.ttl === "1h" ? 3600 : 0;
  return { ...describeModel(model, model.package ?? "", model.settings?.baseURL ?? "", model.cost ?? []), cache_ttl };
}

/** The session's newest reply as it is stored, which is not the shape that hooks are given. */
export async function lastReply(ctx: Json, sessionID: string): Promise<Json> {
  return (await ctx.session.context({ sessionID })).findLast((message: Json) => message.type === "assistant");
}

export function sideApi2(ctx: Json): SideApi {
  const { session } = ctx;
  return {
    variants: async (model) => ((await listed(ctx, model)).variants ?? []).map(({ id }: Json) => id),
    create: async (title, parentID, model) =>
      (await session.create({ title, parentID, model, permissions: DENY_ALL })).id,
    async run(sessionID, text) {
      await session.prompt({ sessionID, text });
      await session.wait({ sessionID });
      const messages: Json[] = await session.context({ sessionID });
      const reply = messages.findLast((message) => message.type === "assistant");
      const error = (reply?.error ?? messages.at(-1)?.error)?.message;
      if (!reply) throw new Error(error ?? "The model gave no answer.");
      const model = `${reply.model.providerID}/${reply.model.id}`;
      return { text: textOf(reply.content), tokens: reply.tokens, model, finish: reply.finish, error };
    },
    remove: (sessionID) => session.remove({ sessionID }),
    list: async () => (await session.list({ search: SIDE_TITLE })).data,
  };
}
