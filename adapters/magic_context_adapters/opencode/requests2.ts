// A model request in OpenCode 2, from its messages to the end of its run.
import type { Json } from "../shim/channel.ts";
import { extendSchema, guidanceFor } from "../shim/client.ts";
import { type Advice, GO_ON } from "../shim/conversation.ts";
import { SPARE_MARKS } from "../shim/marks.ts";
import { lastReply, modelOf } from "./api2.ts";
import { hostMustCompact, type Link, reportError, reportUsage, type Session } from "./link.ts";
import { isSideCall } from "./side.ts";

export class Requests2 {
  private link: Link;
  private ctx: Json;

  constructor(link: Link, ctx: Json) {
    this.link = link;
    this.ctx = ctx;
  }

  async prepare(request: Json): Promise<void> {
    const own = this.withoutUs(request);
    const session = await this.dress(request);
    await session.finishing;
    await this.reportReply(session);
    const { conversation } = session;
    const { messages, options } = request;
    const model = await modelOf(this.ctx, request.model);
    request.messages = await conversation.prepare(messages, {
      model,
      tools: Object.keys(request.tools),
      fixed: [...request.system.map(({ text }: Json) => text), JSON.stringify(request.tools)].join("\n"),
      marks: model.api === "anthropic-messages" ? SPARE_MARKS : 0,
    });
    this.link.planned(session, messages, model);
    if (conversation.plan.refuse) throw new Error(conversation.plan.refuse);
    if (conversation.plan.stepped_aside) Object.assign(request, own);
    // After a change of provider, the host cuts the output limit to what its own, longer list leaves of the window.
    const floor = Math.min(model.max_output, Math.floor(model.window / 8));
    if (conversation.managed && options.maxTokens < floor) options.maxTokens = floor;
  }

  /** For the host's compaction and side questions, which share the history but must not advance it. */
  async peek(request: Json): Promise<void> {
    const own = this.withoutUs(request);
    const { conversation } = await this.dress(request);
    if (conversation.plan.stepped_aside) Object.assign(request, own);
    request.messages = await conversation.peek(request.messages);
  }

  async finishRun(session: Session, error?: Json): Promise<void> {
    const { id, sent = [], conversation } = session;
    const advice = error ? await this.adviceOn(session, error) : {};
    if ((advice.retry || hostMustCompact(advice)) && !session.subagent) {
      if (!advice.retry) await this.ctx.session.compact({ sessionID: id });
      this.ctx.session.synthetic({ sessionID: id, text: GO_ON }).catch(() => {});
    }
    const reply = await this.reportReply(session);
    if (reply && !reply.content.some((part: Json) => part.type === "tool")) {
      // The made-up id has the next request send the host's own form of this message.
      await conversation.record([...sent, { id: `stored ${reply.id}`, role: "assistant", content: reply.content }]);
    }
  }

  private async adviceOn(session: Session, { message, status }: Json): Promise<Advice> {
    const { refused, conversation } = session;
    session.refused = undefined;
    // A refusal inside a stream, or over a WebSocket, gets past the response hook.
    if (!refused) return reportError(session, { error: message, status });
    return refused.failure.overflow && !refused.advice.overflow ? conversation.failed(refused.failure) : refused.advice;
  }

  /** The system prompt and tools that the host alone would send, as copies that `dress` does not change. */
  private withoutUs({ system, tools }: Json): Json {
    const ours = this.link.welcome.tools.map(({ name }) => name);
    const others = Object.entries<Json>(tools).filter(([name]) => !ours.includes(name));
    return { system: [...system], tools: Object.fromEntries(others.map(([name, tool]) => [name, { ...tool }])) };
  }

  /** Adds what is ours to the system prompt and tools. Requests that share the history must agree on every byte. */
  private async dress(request: Json): Promise<Session> {
    const { tools, extend = {} } = this.link.welcome;
    const guidance = guidanceFor(tools, Object.keys(request.tools));
    if (guidance) request.system.push({ type: "text", text: guidance });
    for (const [name, tool] of Object.entries<Json>(request.tools)) {
      if (Object.hasOwn(extend, name)) tool.input = extendSchema(tool.input, extend[name]);
      tool.input = tools.find((ours) => ours.name === name)?.parameters ?? tool.input;
    }
    const info = await this.ctx.session.get({ sessionID: request.sessionID });
    // A host that was killed resumes its sessions, but nobody is waiting for this one any more.
    if (isSideCall(info)) throw new Error("This side call was given up.");
    return this.link.session(info.id, Boolean(info.parentID));
  }

  /** Returns the reply, if there is a new one. The host's own event for it comes too late for the next request. */
  private async reportReply(session: Session): Promise<Json> {
    const { sent } = session;
    const reply = sent && (await lastReply(this.ctx, session.id));
    if (!reply?.tokens || reply.error || sent?.some(({ id }) => id === reply.id)) return;
    await reportUsage(session, reply.tokens);
    return reply;
  }
}
