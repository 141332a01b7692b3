// A model request in OpenCode 1, from its messages to the end of its run.
import type { Json } from "../shim/channel.ts";
import { guidanceFor } from "../shim/client.ts";
import { applyPatches } from "../shim/patches.ts";
import { type Api1, aside, lastPrompt } from "./api1.ts";
import { type Link, type Session, usageOf } from "./link.ts";
import { aroundHead, placeMark1, slim } from "./messages1.ts";

const MENDED = "The provider refused that request. Magic Context has mended it and is sending it again.";

/** The reply to the request that the daemon planned last, once the host has finished writing it. */
function replyIn(messages: Json[], { sent }: Session): Json {
  const last = messages.findLast(({ info }) => info.role === "assistant");
  const finished = last?.info.time.completed && !last.info.summary;
  return finished && sent?.every(({ info }) => info.id !== last.info.id) ? last : undefined;
}

export class Requests1 {
  private guidance = new WeakMap<Session, string>();
  /** The host spends a cache breakpoint on each entry of the system prompt. Another plugin may add a second. */
  private systemEntries = 1;
  private link: Link;
  private api: Api1;

  constructor(link: Link, api: Api1) {
    this.link = link;
    this.api = api;
  }

  async prepare(session: Session, permission: Json[], messages: Json[]): Promise<Json[]> {
    const { conversation } = session;
    await session.finishing;
    const reply = replyIn(messages, session)?.info;
    if (reply && !reply.error) await conversation.ask("session.report", { usage: usageOf(reply.tokens) });

    const prompt = lastPrompt(messages);
    const model = await this.api.model(prompt.model);
    const offered = await this.api.toolsFor(prompt, permission);
    const tools = offered.map(({ id }) => id);
    const guidance = guidanceFor(this.link.welcome.tools, tools);
    this.guidance.set(session, guidance);
    const sent = messages.map(slim);
    await conversation.prepare(sent, {
      model,
      tools,
      fixed: [(await this.api.agent(prompt.agent))?.prompt, guidance, JSON.stringify(offered)].join("\n"),
      partial: true, // the system prompt is put together only after this hook
      marks: model.api === "anthropic-messages" && this.systemEntries === 1 ? 1 : 0,
    });
    const { plan } = conversation;
    this.link.planned(session, sent, model);
    if (plan.refuse) {
      this.api.toast(plan.refuse, "error"); // the host does not show what a hook throws
      throw new Error(plan.refuse);
    }
    return placeMark1(applyPatches(messages, plan.patches), plan);
  }

  async addGuidance(session: Session, system: string[]): Promise<void> {
    if (await this.api.isHelper(system)) return;
    this.systemEntries = system.length;
    const guidance = this.guidance.get(session);
    if (guidance) system[system.length - 1] += `\n\n${guidance}`;
  }

  /** The host summarises what the model has in view, which fits, and not everything that was ever said. */
  async peek(session: Session, head: Json[]): Promise<Json[]> {
    const whole = aroundHead(head, await this.api.messages(session.id));
    const answer = await session.conversation.ask("session.peek", { messages: whole.map(slim) });
    const others = new Set(whole.filter((message) => !head.includes(message)).map(({ info }) => info.id));
    return applyPatches(whole, answer?.patches ?? []).filter(({ info }: Json) => !others.has(info.id));
  }

  /** True if sending the request again will mend the error. */
  async reportError(session: Session, { data }: Json): Promise<boolean> {
    session.sent = undefined;
    const error = `${data?.message}\n${data?.responseBody ?? ""}`;
    return Boolean((await session.conversation.ask("session.report", { error }))?.retry);
  }

  async finishRun(session: Session): Promise<void> {
    const { id, conversation, sent } = session;
    const reply = sent && replyIn(await this.api.recent(id), session);
    if (!reply || !sent || session.sent !== sent) return;
    session.sent = undefined;
    const { error, tokens } = reply.info;
    if (error && error.name !== "MessageAbortedError") {
      const retry = await this.reportError(session, error);
      // A subagent's parent has been told of the failure already, and decides whether it goes on.
      if (retry && !session.subagent) await this.api.post(id, aside(lastPrompt(sent), MENDED));
      return;
    }
    if (!error) await conversation.ask("session.report", { usage: usageOf(tokens) });
    await conversation.record([...sent, slim(reply)]);
  }
}
