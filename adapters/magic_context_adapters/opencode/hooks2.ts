// The hooks of OpenCode 2. They pass messages and apply patches; the daemon decides everything.
import type { Json } from "../shim/channel.ts";
import { guidanceFor } from "../shim/client.ts";
import { placeMarks, SPARE_MARKS } from "../shim/marks.ts";
import { applyPatches } from "../shim/patches.ts";
import { keyOf2, lastReply, modelOf, sideApi2 } from "./api2.ts";
import { extendSchema, Link, type Session, usageOf } from "./link.ts";
import { isSideCall, SideCalls } from "./side.ts";
import { PLUGIN_RPC } from "./signals.ts";

const REFUSED = [400, 413, 422];
const USUAL_OUTPUT_LIMIT = 32_000;

export async function hooks2(ctx: Json): Promise<(() => Promise<void>) | undefined> {
  // Later builds of version 1 call this as well, with a context that has no sessions.
  if (!ctx.session) return;
  const side = new SideCalls(sideApi2(ctx));
  const link = new Link({
    hello: { dialect: "v2", version: ctx.app.version, directory: ctx.location.directory },
    keyOf: keyOf2,
    side,
    warn: (text) => emit("warning", { text }),
  });
  const rpc = await ctx.rpc.register(PLUGIN_RPC, {
    status: async ({ session }: Json) => ({ status: enabled ? await link.status(session) : "" }),
  });
  const emit = (name: string, data: Json): void => void rpc.events.emit(name, data).catch(() => {});
  let enabled = false;
  enabled = await link.open();
  if (!enabled) return;

  const { tools, commands, extend = {} } = link.welcome;
  const mended = new Set<string>();

  await ctx.tool.transform((editor: Json) => {
    for (const { name, description } of tools) {
      const execute = async (args: Json, { sessionID, id }: Json) => {
        const { text, files } = await link.callTool(sessionID, id, name, args);
        const content = [
          { type: "text", text },
          ...files.map(({ mime, url }: Json) => ({ type: "file", mime, uri: url })),
        ];
        return { content, metadata: { truncated: false } }; // saying so keeps the host from cutting a long reply
      };
      // The daemon checks arguments, forgiving more than the host would. The model gets the real schema in `dress`.
      editor.add({ name, description, input: { type: "object" }, options: { codemode: false }, execute });
    }
  });
  await ctx.command.transform((editor: Json) => {
    for (const { name, description } of commands) {
      const execute = async ({ sessionID, prompt }: Json) =>
        emit("output", { session: sessionID, name, text: await link.runCommand(sessionID, name, prompt.text) });
      editor.add({ name, description, execute });
    }
  });

  /** Adds what is ours to the system prompt and tools. Requests that share the history must agree on every byte. */
  async function dress(request: Json): Promise<Session> {
    const guidance = guidanceFor(tools, Object.keys(request.tools));
    if (guidance) request.system.push({ type: "text", text: guidance });
    for (const [name, tool] of Object.entries<Json>(request.tools)) {
      if (Object.hasOwn(extend, name)) tool.input = extendSchema(tool.input, extend[name]);
      tool.input = tools.find((ours) => ours.name === name)?.parameters ?? tool.input;
    }
    const { sessionID } = request;
    const known = link.find(sessionID);
    if (known) return link.session(sessionID, known.subagent);
    const info = await ctx.session.get({ sessionID });
    // A host that was killed resumes its sessions, but nobody is waiting for this one any more.
    if (isSideCall(info)) throw new Error("This side call was given up.");
    return link.session(sessionID, Boolean(info.parentID));
  }

  /** Tells the daemon how its last request went. The host's own event for that comes too late for the next one. */
  async function reportUsage(session: Session): Promise<Json> {
    const { sent } = session;
    const reply = sent && (await lastReply(ctx, session.id));
    if (!reply?.tokens || reply.error || sent?.some(({ id }) => id === reply.id)) return;
    session.sent = undefined;
    await session.conversation.ask("session.report", { usage: usageOf(reply.tokens) });
    return reply;
  }

  async function reportError(session: Session, error: string): Promise<boolean> {
    if (!session.sent) return false;
    session.sent = undefined;
    return Boolean((await session.conversation.ask("session.report", { error }))?.retry);
  }

  await ctx.session.hook("context", async (request: Json) => {
    const call = side.active.get(request.sessionID);
    if (call) {
      Object.assign(request, { system: [{ type: "text", text: call.system }], tools: {} });
      request.options.maxTokens = Math.min(request.options.maxTokens ?? Infinity, call.max_tokens);
      return;
    }
    const session = await dress(request);
    await session.finishing;
    await reportUsage(session);
    const { conversation } = session;
    const { messages, options } = request;
    const model = await modelOf(ctx, request.model);
    request.messages = await conversation.prepare(messages, {
      model,
      tools: Object.keys(request.tools),
      fixed: [...request.system.map(({ text }: Json) => text), JSON.stringify(request.tools)].join("\n"),
      marks: model.api === "anthropic-messages" ? SPARE_MARKS : 0,
    });
    const { plan, managed } = conversation;
    link.planned(session, managed ? messages : undefined, model);
    emit("status", { session: session.id, status: plan.status ?? "ctx offline" });
    if (plan.refuse) throw new Error(plan.refuse);
    // The host has cut the output limit to what its own, longer list leaves of the window.
    const floor = Math.min(model.max_output, USUAL_OUTPUT_LIMIT, Math.floor(model.window / 8));
    if (managed && options.maxTokens < floor) options.maxTokens = floor;
  });

  for (const name of ["compaction", "generate"]) {
    await ctx.session.hook(name, async (request: Json) => {
      if (side.active.has(request.sessionID)) return;
      const { conversation } = await dress(request);
      const answer = await conversation.ask("session.peek", { messages: request.messages });
      request.messages = applyPatches(request.messages, answer?.patches ?? []);
    });
  }

  await ctx.session.hook("http.request", async (event: Json) => {
    const marks = link.find(event.sessionID)?.conversation.plan.marks;
    if (event.kind !== "primary" || !marks?.length || event.request.headers.has("content-encoding")) return;
    const body = JSON.stringify(placeMarks(await event.request.clone().json(), marks));
    event.request = new Request(event.request, { body });
    event.request.headers.delete("content-length");
  });

  // The host gives up on a refusal, but after a passing failure it builds the request anew.
  await ctx.session.hook("http.response", async (event: Json) => {
    const session = link.find(event.sessionID);
    if (!session || event.kind !== "primary" || !REFUSED.includes(event.response.status)) return;
    if (!(await reportError(session, await event.response.clone().text()))) return;
    mended.add(session.id);
    const error = { type: "api_error", message: "The provider refused the request. Magic Context has mended it." };
    event.response = Response.json({ type: "error", error }, { status: 503 });
  });
  await ctx.session.hook("retry", (event: Json) => {
    if (mended.delete(event.sessionID)) event.decision = { retry: true, delay: 0 };
  });

  async function finishRun(session: Session, error: Json): Promise<void> {
    const { id, sent = [], conversation } = session;
    if (error) {
      // A refusal inside a stream, or over a WebSocket, gets past the hook above.
      const retry = (await reportError(session, error.message)) && !session.subagent;
      if (retry)
        void ctx.session.synthetic({ sessionID: id, text: "The last request was refused. Go on." }).catch(() => {});
      return;
    }
    const reply = await reportUsage(session);
    if (reply && !reply.content.some((part: Json) => part.type === "tool")) {
      // The made-up id has the next request send the host's own form of this message.
      await conversation.record([...sent, { id: `stored ${reply.id}`, role: "assistant", content: reply.content }]);
    }
    emit("status", { session: id, status: await link.status(id) });
  }

  const listening = new AbortController();
  void (async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: listening.signal })) {
      const session = link.find(data?.sessionID);
      if (type === "session.deleted") void link.delete(data.sessionID);
      if (session && ["session.execution.succeeded", "session.execution.failed"].includes(type)) {
        link.finish(session, () => finishRun(session, data.error));
      }
    }
  })().catch(() => {});

  return () => {
    listening.abort();
    return link.close();
  };
}
