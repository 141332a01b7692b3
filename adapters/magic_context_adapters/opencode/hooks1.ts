// The hooks of OpenCode 1. They pass messages and apply patches; the daemon decides everything.
import type { Json } from "../shim/channel.ts";
import { extendSchema, outputLimit, type ToolSpec } from "../shim/client.ts";
import { Api1, sideApi1 } from "./api1.ts";
import { HostCompaction } from "./compaction1.ts";
import { Link, reportError } from "./link.ts";
import { keyOf1, overwrite, slim } from "./messages1.ts";
import { failureOf, Requests1 } from "./requests1.ts";
import { isSideCall, SIDE_AGENT, SideCalls } from "./side.ts";
import { readSignal } from "./signals.ts";

const SIDE_PROMPT = "Magic Context puts the instructions of a side call here.";

function toolHooks(link: Link, api: Api1): Json {
  const { tools, extend = {} } = link.welcome;
  const uncut = new Map<string, string>(); // by session and call: some providers give every session the same ids
  const extended = new Map<string, Json>();
  const define = ({ name, description, parameters }: ToolSpec) => ({
    description,
    args: parameters.properties,
    async execute(args: Json, { sessionID, callID }: Json) {
      const { text, files } = await link.callTool(sessionID, callID, name, args);
      uncut.set(sessionID + callID, text);
      return { output: text, attachments: files.map((file: Json) => ({ type: "file", ...file })) };
    },
  });
  return {
    tool: Object.fromEntries(tools.map((tool) => [tool.name, define(tool)])),
    // The definition hook is not given the JSON Schema of the host's own tools, and cannot ask without recursing.
    async "chat.message"(_input: Json, { message }: Json) {
      if (extended.size || !Object.keys(extend).length) return;
      for (const { id, parameters } of await api.tools(message.model).catch(() => [])) {
        if (Object.hasOwn(extend, id)) extended.set(id, extendSchema(parameters, extend[id]));
      }
    },
    // Left alone, the host would mark every parameter of ours as required.
    async "tool.definition"({ toolID }: Json, output: Json) {
      const schema = tools.find(({ name }) => name === toolID)?.parameters ?? extended.get(toolID);
      if (schema) output.jsonSchema = schema;
    },
    // The host has cut a long reply at 50 KB or 2,000 lines by now.
    async "tool.execute.after"({ sessionID, callID }: Json, output: Json) {
      const whole = uncut.get(sessionID + callID);
      uncut.delete(sessionID + callID);
      if (whole && output.metadata.truncated) Object.assign(output, { output: whole, metadata: { truncated: false } });
    },
  };
}

function requestHooks(link: Link, api: Api1, requests: Requests1, side: SideCalls, compaction: HostCompaction): Json {
  const compacting = new Set<string>();
  const answered = async ({ sessionID }: Json) => void compaction.answered(sessionID);
  return {
    "experimental.text.complete": answered,
    "tool.execute.before": answered,
    async "experimental.session.compacting"({ sessionID }: Json) {
      compacting.add(sessionID);
    },
    async "experimental.chat.messages.transform"(_input: Json, { messages }: Json) {
      const id = messages[0]?.info.sessionID;
      if (!id || side.active.has(id)) return;
      const { parentID, permission = [] } = await api.session(id);
      const session = link.session(id, Boolean(parentID));
      // A failure during compaction would leave the request queued, and every later prompt would fail too.
      if (compacting.delete(id)) overwrite(messages, await requests.peek(session, messages).catch(() => [...messages]));
      else overwrite(messages, await requests.prepare(session, permission, messages));
    },
    async "experimental.chat.system.transform"({ sessionID }: Json, { system }: Json) {
      const session = link.find(sessionID);
      const call = side.active.get(sessionID);
      const at = call ? system.findIndex((text: string) => text.includes(SIDE_PROMPT)) : -1;
      if (at >= 0) system[at] = call.system;
      if (session) await requests.addGuidance(session, system);
    },
    async "chat.params"({ sessionID, agent }: Json, output: Json) {
      if (agent === "compaction") compacting.delete(sessionID); // it had no messages to show the hook
      const session = link.find(sessionID);
      if (session?.sent && !["compaction", "title"].includes(agent)) compaction.asked(sessionID, session.subagent);
      const call = side.active.get(sessionID);
      if (call) output.maxOutputTokens &&= outputLimit(call, output.maxOutputTokens);
    },
  };
}

export async function hooks1({ client, directory }: Json): Promise<Json> {
  const api = new Api1(client);
  const compaction = new HostCompaction();
  const side = new SideCalls(sideApi1(client, api));
  const link = new Link({
    hello: { dialect: "v1", directory },
    shape: { keyOf: keyOf1, slim },
    side,
    models: () => api.names(),
    tell: (text, level) => api.toast(text, level),
    showStatus: (session, status) => api.showStatus(session, status),
  });
  if (!(await link.open())) return { config: async (config: Json) => compaction.configure(config, false) };

  const { commands, switches } = link.welcome;
  const requests = new Requests1(link, api);
  return {
    ...toolHooks(link, api),
    ...requestHooks(link, api, requests, side, compaction),
    async config(config: Json) {
      compaction.configure(config, switches.compaction);
      const agent = { mode: "primary", hidden: true, prompt: SIDE_PROMPT, permission: { "*": "deny" } };
      config.agent = { ...config.agent, [SIDE_AGENT]: agent };
      const added = commands.map(({ name, description }) => [name, { description, template: name }]);
      config.command = { ...config.command, ...Object.fromEntries(added) };
    },
    async "command.execute.before"({ command, sessionID, arguments: args }: Json) {
      if (!commands.some(({ name }) => name === command)) return;
      await api.showOutput(sessionID, await link.runCommand(sessionID, command, args));
      throw new Error(`/${command} is done.`); // nothing else keeps the host from calling the model
    },
    async event({ event }: Json) {
      const { sessionID, info, error } = event.properties ?? {};
      const session = link.find(sessionID);
      const signal = readSignal(event);
      if (signal && signal.status === undefined) await link.refreshStatus(signal.session);
      if (event.type === "session.deleted" && !isSideCall(info)) await link.delete(info.id);
      if (!session || !["session.error", "session.idle"].includes(event.type)) return;
      const hostMends = compaction.answered(session.id) && error?.name === "ContextOverflowError";
      if (hostMends) link.finish(session, () => reportError(session, failureOf(error)));
      if (event.type === "session.idle") link.finish(session, () => requests.finishRun(session));
    },
    dispose: () => link.close(),
  };
}
