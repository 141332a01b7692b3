// The hooks of OpenCode 1. They pass messages and apply patches; the daemon decides everything.
import type { Json } from "../shim/channel.ts";
import { guidanceFor } from "../shim/client.ts";
import { applyPatches } from "../shim/patches.ts";
import { aside, Catalog, dataOf, permitted, sideApi1 } from "./api1.ts";
import { extendSchema, Link, type Session, usageOf } from "./link.ts";
import { aroundHead, keyOf1, overwrite, placeMark1, slim } from "./messages1.ts";
import { isSideCall, SIDE_AGENT, SideCalls } from "./side.ts";
import { readSignal, signalEvent } from "./signals.ts";

// Setup changes this when it has turned the host's automatic compaction off in the config file, for version 2.
const TURNED_OFF_BY_SETUP: boolean = false;
const SIDE_PROMPT = "Magic Context puts the instructions of a side call here.";
const RECENT = 8; // messages to fetch when looking for the end of a run

export async function hooks1({ client, directory }: Json): Promise<Json> {
  const toast = (message: string, variant: string) => {
    const body = { title: "Magic Context", message, variant, duration: 15_000 };
    client.tui.showToast({ body }).catch(() => {});
  };
  const side = new SideCalls(sideApi1(client));
  const link = new Link({
    hello: { dialect: "v1", directory },
    keyOf: keyOf1,
    side,
    warn: (text) => toast(text, "warning"),
  });
  const enabled = await link.open();
  const chooseCompaction = (config: Json) => {
    if (enabled && link.welcome.switches.compaction)
      config.compaction = { ...config.compaction, auto: false, prune: false };
    else if (TURNED_OFF_BY_SETUP) config.compaction = { ...config.compaction, auto: true };
  };
  if (!enabled) return { config: async (config: Json) => chooseCompaction(config) };

  const { tools, commands, extend = {} } = link.welcome;
  const catalog = new Catalog(client);
  const compacting = new Set<string>();
  const guidance = new WeakMap<Session, string>();
  const uncut = new Map<string, string>();
  const schemas = new Map<string, Json>();
  let systemMarks = 1;

  const stored = (id: string, limit?: number) => dataOf(client.session.messages({ path: { id }, query: { limit } }));
  const showStatus = (session: string, status: string) =>
    client.tui.publish({ body: signalEvent({ session, status }) }).catch(() => {});

  /** The reply to the request that the daemon planned last, once the host has finished writing it. */
  const replyIn = (messages: Json[], { sent }: Session) => {
    const last = messages.findLast(({ info }) => info.role === "assistant")?.info;
    const fresh = sent && last?.time.completed && !last.summary && !sent.some(({ info }) => info.id === last.id);
    return fresh ? last : undefined;
  };

  async function prepare(session: Session, info: Json, messages: Json[]): Promise<Json[]> {
    const { conversation } = session;
    await session.finishing;
    const reply = replyIn(messages, session);
    if (reply && !reply.error) await conversation.ask("session.report", { usage: usageOf(reply.tokens) });

    const prompt = messages.findLast(({ info }) => info.role === "user").info;
    const agent = (await catalog.agents()).find(({ name }) => name === prompt.agent);
    const rules = [...(agent?.permission ?? []), ...(info.permission ?? [])];
    const offered = (await catalog.tools(prompt.model)).filter(
      ({ id }) => prompt.tools?.[id] !== false && permitted(id, rules),
    );
    const names = offered.map(({ id }) => id);
    const model = await catalog.model(prompt.model);
    guidance.set(session, guidanceFor(tools, names));
    const sent = messages.map(slim);
    await conversation.prepare(sent, {
      model,
      tools: names,
      fixed: [agent?.prompt, guidance.get(session), JSON.stringify(offered)].join("\n"),
      partial: true, // the system prompt is put together only after this hook
      marks: model.api === "anthropic-messages" && systemMarks === 1 ? 1 : 0,
    });
    const { plan, managed } = conversation;
    link.planned(session, managed ? sent : undefined, model);
    void showStatus(session.id, plan.status ?? "ctx offline");
    if (plan.refuse) {
      toast(plan.refuse, "error");
      throw new Error(plan.refuse);
    }
    return placeMark1(applyPatches(messages, plan.patches), plan);
  }

  /** The host summarises what the model has in view, which fits, and not everything that was ever said. */
  async function peek(session: Session, head: Json[]): Promise<Json[]> {
    const whole = aroundHead(head, await stored(session.id));
    const answer = await session.conversation.ask("session.peek", { messages: whole.map(slim) });
    const others = new Set(whole.filter((message) => !head.includes(message)).map(({ info }) => info.id));
    return applyPatches(whole, answer?.patches ?? []).filter(({ info }: Json) => !others.has(info.id));
  }

  async function finishRun(session: Session): Promise<void> {
    const { id, conversation, sent } = session;
    const recent: Json[] = sent ? await stored(id, RECENT) : [];
    const reply = replyIn(recent, session);
    if (!sent || session.sent !== sent || !reply) return;
    session.sent = undefined;
    const { name, data } = reply.error ?? {};
    if (name && name !== "MessageAbortedError") {
      const answer = await conversation.ask("session.report", {
        error: `${data?.message}\n${data?.responseBody ?? ""}`,
      });
      // A subagent's parent has been told of the failure already, and decides whether it goes on.
      if (!answer?.retry || session.subagent) return;
      const prompt = sent.findLast(({ info }) => info.role === "user").info;
      const body = aside(
        prompt,
        "The provider refused that request. Magic Context has mended it and is sending it again.",
      );
      await client.session.promptAsync({ path: { id }, body });
      return;
    }
    if (!name) await conversation.ask("session.report", { usage: usageOf(reply.tokens) });
    await conversation.record([...sent, slim(recent.find(({ info }) => info === reply))]);
    await showStatus(id, await link.status(id));
  }

  async function showOutput(id: string, text: string): Promise<void> {
    const [info, busy, recent] = await Promise.all([
      dataOf(client.session.get({ path: { id } })),
      dataOf(client.session.status()),
      stored(id, RECENT),
    ]);
    const prompt = recent.findLast(({ info }: Json) => info.role === "user")?.info;
    // A new message would add a step to a run, make an undo final, or cost a new session its title.
    if (!prompt || busy[id] || info.revert) toast(text, "info");
    else await client.session.prompt({ path: { id }, body: { ...aside(prompt, text), noReply: true } });
  }

  const execute =
    (name: string) =>
    async (args: Json, { sessionID, callID }: Json) => {
      const { text, files } = await link.callTool(sessionID, callID, name, args);
      uncut.set(callID, text);
      return { output: text, attachments: files.map((file: Json) => ({ type: "file", ...file })) };
    };

  return {
    tool: Object.fromEntries(
      tools.map(({ name, description, parameters }) => [
        name,
        { description, args: parameters.properties, execute: execute(name) },
      ]),
    ),
    async config(config: Json) {
      chooseCompaction(config);
      const agent = { mode: "primary", hidden: true, prompt: SIDE_PROMPT, permission: { "*": "deny" } };
      config.agent = { ...config.agent, [SIDE_AGENT]: agent };
      const added = commands.map(({ name, description }) => [name, { description, template: name }]);
      config.command = { ...config.command, ...Object.fromEntries(added) };
    },
    // The definition hook is not given the JSON Schema of the host's own tools, and cannot ask without recursing.
    async "chat.message"(_input: Json, { message }: Json) {
      if (schemas.size || !Object.keys(extend).length) return;
      const query = { provider: message.model.providerID, model: message.model.modelID };
      for (const { id, parameters } of await dataOf(client.tool.list({ query })).catch(() => [])) {
        if (Object.hasOwn(extend, id)) schemas.set(id, extendSchema(parameters, extend[id]));
      }
    },
    async "tool.definition"({ toolID }: Json, output: Json) {
      // Left alone, the host would mark every parameter of ours as required.
      const schema = tools.find(({ name }) => name === toolID)?.parameters ?? schemas.get(toolID);
      if (schema) output.jsonSchema = schema;
    },
    // The host has cut a long reply at 50 KB or 2,000 lines by now.
    async "tool.execute.after"({ callID }: Json, output: Json) {
      const whole = uncut.get(callID);
      uncut.delete(callID);
      if (whole && output.metadata.truncated) Object.assign(output, { output: whole, metadata: { truncated: false } });
    },
    async "experimental.session.compacting"({ sessionID }: Json) {
      compacting.add(sessionID);
    },
    async "experimental.chat.messages.transform"(_input: Json, { messages }: Json) {
      const id = messages[0]?.info.sessionID;
      if (!id || side.active.has(id)) return;
      const info = await dataOf(client.session.get({ path: { id } }));
      const session = link.session(id, Boolean(info.parentID));
      // A failure during compaction would leave the request queued, and every later prompt would fail too.
      if (compacting.delete(id)) overwrite(messages, await peek(session, messages).catch(() => [...messages]));
      else overwrite(messages, await prepare(session, info, messages));
    },
    async "experimental.chat.system.transform"({ sessionID }: Json, { system }: Json) {
      const call = side.active.get(sessionID);
      const session = link.find(sessionID);
      if (call)
        overwrite(
          system,
          system.map((text: string) => (text.includes(SIDE_PROMPT) ? call.system : text)),
        );
      if (!session) return;
      // Titles and compactions come through here too, and only the prompt of the host's helper tells them apart.
      const helpers = (await catalog.agents()).filter((agent) => agent.native && agent.hidden && agent.prompt);
      if (helpers.some(({ prompt }) => system.some((text: string) => text.startsWith(prompt)))) return;
      systemMarks = system.length; // the host spends a cache breakpoint on each entry, so we add none
      if (guidance.get(session)) system[system.length - 1] += `\n\n${guidance.get(session)}`;
    },
    async "chat.params"({ sessionID, agent }: Json, output: Json) {
      if (agent === "compaction") compacting.delete(sessionID); // it had no messages to show the hook
      const call = side.active.get(sessionID);
      if (call && output.maxOutputTokens) output.maxOutputTokens = Math.min(output.maxOutputTokens, call.max_tokens);
    },
    async "command.execute.before"({ command, sessionID, arguments: args }: Json) {
      if (!commands.some(({ name }) => name === command)) return;
      await showOutput(sessionID, await link.runCommand(sessionID, command, args));
      throw new Error(`/${command} is done.`); // nothing else keeps the host from calling the model
    },
    async event({ event }: Json) {
      const { sessionID, info } = event.properties ?? {};
      const session = link.find(sessionID);
      const asked = readSignal(event);
      if (asked && asked.status === undefined) await showStatus(asked.session, await link.status(asked.session));
      if (event.type === "session.deleted" && !isSideCall(info)) await link.delete(info.id);
      if (event.type === "session.idle" && session) link.finish(session, () => finishRun(session));
    },
    dispose: () => link.close(),
  };
}
