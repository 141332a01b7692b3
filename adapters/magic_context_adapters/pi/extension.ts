// The extension for Pi and OMP. It passes messages and applies patches; the daemon decides everything.
import type { Json } from "../shim/channel.ts";
import { Daemon, disabled, guidanceFor, unavailable, type Welcome } from "../shim/client.ts";
import { Conversation, OFFLINE } from "../shim/conversation.ts";
import { placeMarks, SPARE_MARKS } from "../shim/marks.ts";
import { HostCache } from "./cache.ts";
import { answerCompaction } from "./compaction.ts";
import { isSideQuestion, keyOf, withoutStrayReasoning, withoutUsage } from "./messages.ts";
import { describeModel, extendTools, withoutTools } from "./models.ts";
import { complete } from "./side.ts";
import { installTodos } from "./todos.ts";
import { defineTool, reactivate } from "./tools.ts";

export default async function magicContext(pi: Json): Promise<void> {
  if (disabled()) return;
  const omp = "zod" in pi;
  let latest: Json;
  const show = (text: string, level: string) => {
    try {
      if (latest?.hasUI) return latest.ui.notify(text, level);
    } catch {} // the context of a session that has ended throws on every use
    console.error(text);
  };
  const setStatus = (ctx: Json, text?: string) => ctx.hasUI && ctx.ui.setStatus("magic-context", text);
  const daemon = new Daemon(
    { host: omp ? "omp" : "pi", directory: process.cwd() },
    {
      "model.complete": (params, signal) => complete(latest, omp, params, signal),
      "model.list": () => latest.modelRegistry.getAll().map(({ provider, id }: Json) => `${provider}/${id}`),
    },
    show,
  );
  let welcome: Welcome;
  try {
    welcome = await daemon.connect();
  } catch (error) {
    // What is printed now would be lost under the interface.
    pi.on("session_start", (_event: Json, ctx: Json) => {
      latest = ctx;
      show(`${unavailable(error)} The host works without it; run \`magic-context doctor\`, then restart.`, "warning");
      setStatus(ctx, OFFLINE);
    });
    return;
  }
  if (!welcome.enabled) return daemon.close();

  let current: { id: string; conversation: Conversation; messages: Json[] } | undefined;
  const where = (ctx: Json) => ({ session: ctx.sessionManager.getSessionId(), directory: ctx.cwd });
  const sessionOf = (ctx: Json) => {
    latest = ctx;
    const identity = where(ctx);
    if (!current || current.id !== identity.session) {
      // Only OMP's subagents have this entry.
      const subagent = omp && ctx.sessionManager.getEntries().some((entry: Json) => entry.type === "session_init");
      const conversation = new Conversation(daemon, { ...identity, subagent }, { keyOf });
      conversation.plan.extend = welcome.extend; // the tools must not change if the daemon refuses the first request
      current = { id: identity.session, conversation, messages: [] };
    }
    return current;
  };
  const conversationOf = (ctx: Json) => sessionOf(ctx).conversation;
  const refresh = async (_event: Json, ctx: Json) => {
    const conversation = conversationOf(ctx);
    if (ctx.hasUI) setStatus(ctx, (await conversation.ask("session.status"))?.status ?? OFFLINE);
  };

  const callTool = (ctx: Json, params: Json) => daemon.callTool({ ...where(ctx), ...params });
  for (const tool of welcome.tools) pi.registerTool(defineTool(tool, omp, callTool));
  for (const { name, description } of welcome.commands) {
    pi.registerCommand(name, {
      description,
      async handler(args: string, ctx: Json) {
        latest = ctx;
        const { text, failed } = await daemon.runCommand({ ...where(ctx), name, arguments: args });
        show(text, failed ? "error" : "info");
      },
    });
  }
  installTodos(pi, welcome);
  const cache = new HostCache(pi, omp);
  const compaction = answerCompaction(pi, omp, welcome.switches.compaction, conversationOf);

  for (const event of ["session_start", "session_switch", "session_tree"]) pi.on(event, refresh);
  for (const event of omp ? [] : ["session_start", "session_tree"]) pi.on(event, () => reactivate(pi, welcome.tools));
  pi.on("session_shutdown", () => daemon.close());

  // OMP is slow to list its tools, so they are listed once for each prompt and set of tools.
  let listed: { names: string; text: string } | undefined;
  const definitionsOf = (tools: string[]) => {
    if (listed?.names !== tools.join()) {
      const active = pi.getAllTools().filter((tool: Json) => tools.includes(tool.name));
      const definitions = active.map(({ name, description, parameters }: Json) => [name, description, parameters]);
      listed = { names: tools.join(), text: JSON.stringify(definitions) };
    }
    return listed.text;
  };

  pi.on("before_agent_start", ({ systemPrompt }: Json) => {
    listed = undefined;
    const guidance = guidanceFor(welcome.tools, pi.getActiveTools());
    if (guidance) return { systemPrompt: omp ? [...systemPrompt, guidance] : `${systemPrompt}\n\n${guidance}` };
  });

  pi.on("context", async ({ messages }: Json, ctx: Json) => {
    const session = sessionOf(ctx);
    const tidy = omp ? withoutStrayReasoning : withoutUsage;
    if (omp && isSideQuestion(messages)) return { messages: (await session.conversation.peek(messages)).map(tidy) };
    const tools: string[] = pi.getActiveTools();
    session.messages = messages;
    const view = await session.conversation.prepare(messages, {
      model: describeModel(ctx.model),
      tools,
      fixed: `${ctx.getSystemPrompt()}\n${definitionsOf(tools)}`,
      marks: ctx.model?.api === "anthropic-messages" ? SPARE_MARKS : 0,
      warming: cache.warming(ctx.model),
    });
    const { plan } = session.conversation;
    setStatus(ctx, plan.status ?? OFFLINE);
    compaction.planned(plan);
    if (plan.refuse) {
      show(plan.refuse, "error");
      ctx.abort();
    }
    return { messages: view.map(tidy) };
  });

  pi.on("before_provider_request", ({ payload }: Json, ctx: Json) => {
    cache.see(payload);
    const { marks, extend, stepped_aside } = conversationOf(ctx).plan;
    if (stepped_aside)
      return withoutTools(
        payload,
        welcome.tools.map(({ name }) => name),
      );
    const extended = extendTools(payload, extend);
    return ctx.model?.api === "anthropic-messages" ? placeMarks(extended, marks) : extended;
  });

  pi.on("message_end", async ({ message }: Json, ctx: Json) => {
    if (message.role !== "assistant") return;
    const conversation = conversationOf(ctx);
    if (!conversation.managed) return;
    if (message.stopReason !== "error") void conversation.ask("session.report", { usage: cache.usage(message) });
    else await compaction.failed(conversation, message);
  });

  pi.on("agent_end", async (event: Json, ctx: Json) => {
    const { conversation, messages } = sessionOf(ctx);
    const last = event.messages.findLastIndex((message: Json) => keyOf(message) === conversation.keys.at(-1));
    if (conversation.managed && last >= 0) await conversation.record([...messages, ...event.messages.slice(last + 1)]);
    if (conversation.managed) await refresh(event, ctx);
  });
}
