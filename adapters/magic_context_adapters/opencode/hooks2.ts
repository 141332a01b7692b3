// The hooks of OpenCode 2. They pass messages and apply patches; the daemon decides everything.
import type { Json } from "../shim/channel.ts";
import { outputLimit } from "../shim/client.ts";
import { placeMarks } from "../shim/marks.ts";
import { keyOf2, sideApi2 } from "./api2.ts";
import { Link, reportError } from "./link.ts";
import { Requests2 } from "./requests2.ts";
import { SideCalls } from "./side.ts";
import { PLUGIN_RPC } from "./signals.ts";

const RUN_ENDS = ["session.execution.succeeded", "session.execution.failed"];

function addTools(link: Link, editor: Json): void {
  for (const { name, description } of link.welcome.tools) {
    const execute = async (args: Json, { sessionID, id }: Json) => {
      const { text, files } = await link.callTool(sessionID, id, name, args);
      const media = files.map(({ mime, url }: Json) => ({ type: "file", mime, uri: url }));
      // Saying that it is not cut keeps the host from cutting a long reply.
      return { content: [{ type: "text", text }, ...media], metadata: { truncated: false } };
    };
    // The daemon checks arguments, and forgives more than the host would. Each request gets the real schema.
    editor.add({ name, description, input: { type: "object" }, options: { codemode: false }, execute });
  }
}

async function hookRequests({ session: { hook } }: Json, requests: Requests2, side: SideCalls): Promise<void> {
  await hook("context", (request: Json) => {
    const call = side.active.get(request.sessionID);
    if (!call) return requests.prepare(request);
    Object.assign(request, { system: [{ type: "text", text: call.system }], tools: {} });
    // The host leaves the limit out where the provider refuses one.
    request.options.maxTokens &&= outputLimit(call, request.options.maxTokens);
  });
  for (const name of ["compaction", "generate"]) {
    await hook(name, (request: Json) => (side.active.has(request.sessionID) ? undefined : requests.peek(request)));
  }
}

async function hookWire({ session: { hook } }: Json, link: Link): Promise<void> {
  await hook("http.request", async (event: Json) => {
    const marks = link.find(event.sessionID)?.conversation.plan.marks;
    if (event.kind !== "primary" || !marks?.length || event.request.headers.has("content-encoding")) return;
    const body = JSON.stringify(placeMarks(await event.request.clone().json(), marks));
    event.request = new Request(event.request, { body });
    event.request.headers.delete("content-length");
  });
  await hook("http.response", async (event: Json) => {
    const session = link.find(event.sessionID);
    if (!session?.sent || event.kind !== "primary" || event.response.status < 400) return;
    const failure = { error: await event.response.clone().text(), status: event.response.status };
    const advice = await reportError(session, failure);
    session.refused = { failure: { ...failure, overflow: true }, advice };
    if (!advice.retry || !advice.overflow) return;
    const error = { type: "api_error", message: "The provider refused the request. Magic Context is trying again." };
    event.response = Response.json({ type: "error", error }, { status: 503 });
  });
  // The host asks this after every failure but an overflow, which is why ours is passed off as a 503 above. So a failure
  // that it does not ask about is an overflow in its own judgement. A retry builds the request anew.
  await hook("retry", (event: Json) => {
    const refused = link.find(event.sessionID)?.refused;
    if (!refused) return;
    refused.failure.overflow = false;
    if (refused.advice.retry) event.decision = { retry: true, delay: 0 };
  });
}

/** These are the events of every directory in the process. */
async function followEvents(events: AsyncIterable<Json>, link: Link, requests: Requests2): Promise<void> {
  for await (const { type, data } of events) {
    const session = link.find(data?.sessionID);
    if (type === "session.deleted") void link.delete(data.sessionID);
    if (session && RUN_ENDS.includes(type)) link.finish(session, () => requests.finishRun(session, data.error));
  }
}

export async function hooks2(ctx: Json): Promise<(() => Promise<void>) | undefined> {
  if (!ctx.session) return; // version 1 has a draft of this interface, without sessions
  let rpc: Json;
  const emit = (name: string, data: Json): void => void rpc?.events.emit(name, data).catch(() => {});
  const side = new SideCalls(sideApi2(ctx));
  const link = new Link({
    hello: { dialect: "v2", version: ctx.app.version, directory: ctx.location.directory },
    shape: { keyOf: keyOf2 },
    side,
    models: async () => (await ctx.model.list()).data.map(({ providerID, id }: Json) => `${providerID}/${id}`),
    tell: (text, level) => emit("warning", { text, level }),
    showStatus: (session, status) => emit("status", { session, status }),
  });
  if (!(await link.open())) return;

  rpc = await ctx.rpc.register(PLUGIN_RPC, {
    status: ({ session }: Json) => link.refreshStatus(session).then(() => ({})),
  });
  await ctx.tool.transform((editor: Json) => addTools(link, editor));
  await ctx.command.transform((editor: Json) => {
    for (const { name, description } of link.welcome.commands) {
      const execute = async ({ sessionID, prompt }: Json) =>
        emit("output", { session: sessionID, name, text: await link.runCommand(sessionID, name, prompt.text) });
      editor.add({ name, description, execute });
    }
  });
  const requests = new Requests2(link, ctx);
  await hookRequests(ctx, requests, side);
  await hookWire(ctx, link);
  const listening = new AbortController();
  followEvents(ctx.event.subscribe({ signal: listening.signal }), link, requests).catch(() => {});
  return () => {
    listening.abort();
    return link.close();
  };
}
