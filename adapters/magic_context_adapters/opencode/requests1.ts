// A model request in OpenCode 1, from its messages to the end of its run.
import type { Json } from "../shim/channel.ts";
import { guidanceFor } from "../shim/client.ts";
import type { Failure } from "../shim/conversation.ts";
import { type Api1, aside, lastPrompt } from "./api1.ts";
import { hostMustCompact, type Link, reportError, reportUsage, type Session } from "./link.ts";
import { aroundHead, placeMark1 } from "./messages1.ts";

const MENDED = "The provider refused that request. Magic Context is trying again.";

/** The reply to the request that the daemon planned last, once the host has finished writing it. */
function replyIn(messages: Json[], { sent }: Session): Json {
  const last = messages.findLast(({ info }) => info.role === "assistant");
  const finished = last?.info.time.completed && !last.info.summary;
  return finished && sent?.every(({ info }) => info.id !== last.info.id) ? last : undefined;
}

export function failureOf({ name, data }: Json): Failure {
  const error = `${data?.message ?? ""}\n${data?.responseBody ?? ""}`;
  return { error, status: data?.statusCode, overflow: name === "ContextOverflowError" };
}

export class Requests1 {
  private guidance = new WeakMap<Session, string>();
  /** The last system prompt. Each entry costs a cache breakpoint, and another plugin may add one after our hook. */
  private system: string[] = [];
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
    if (reply && !reply.error) await reportUsage(session, reply.tokens);

    const prompt = lastPrompt(messages);
    const model = await this.api.model(prompt.model);
    const offered = await this.api.toolsFor(prompt, permission);
    const tools = offered.map(({ id }) => id);
    const guidance = guidanceFor(this.link.welcome.tools, tools);
    this.guidance.set(session, guidance);
    const view = await conversation.prepare(messages, {
      model,
      tools,
      fixed: [(await this.api.agent(prompt.agent))?.prompt, guidance, JSON.stringify(offered)].join("\n"),
      partial: true, // the system prompt is put together only after this hook
      marks: model.api === "anthropic-messages" && this.system.length === 1 ? 1 : 0,
    });
    const { plan } = conversation;
    this.link.planned(session, [...messages], model);
    if (plan.refuse) {
      this.api.toast(plan.refuse, "error"); // the host does not show what a hook throws
      throw new Error(plan.refuse);
    }
    if (!plan.stepped_aside) return placeMark1(view, plan);
    this.guidance.delete(session);
    // The host reads this very object when it picks the request's tools, and does not store it again.
    prompt.tools = { ...prompt.tools, ...Object.fromEntries(this.link.welcome.tools.map(({ name }) => [name, false])) };
    return view;
  }

  async addGuidance(session: Session, system: string[]): Promise<void> {
    if (await this.api.isHelper(system)) return;
    this.system = system;
    const guidance = this.guidance.get(session);
    if (guidance) system[system.length - 1] += `\n\n${guidance}`;
  }

  /** The host summarises what the model has in view, which fits, and not everything that was ever said. */
  async peek(session: Session, head: Json[]): Promise<Json[]> {
    const whole = aroundHead(head, await this.api.messages(session.id));
    const others = new Set(whole.filter((message) => !head.includes(message)).map(({ info }) => info.id));
    return (await session.conversation.peek(whole)).filter(({ info }: Json) => !others.has(info.id));
  }

  async finishRun(session: Session): Promise<void> {
    const { id, conversation, sent } = session;
    const reply = sent && replyIn(await this.api.recent(id), session);
    if (!reply || !sent || session.sent !== sent) return;
    const { error, tokens } = reply.info;
    if (error && error.name !== "MessageAbortedError") {
      const advice = await reportError(session, failureOf(error));
      // A subagent's parent has been told of the failure already, and decides whether it goes on.
      if (session.subagent) return;
      if (advice.retry) await this.api.post(id, aside(lastPrompt(sent), MENDED));
      else if (hostMustCompact(advice)) this.api.compact(id, lastPrompt(sent).model);
      return;
    }
    if (error) session.sent = undefined;
    else await reportUsage(session, tokens);
    await conversation.record([...sent, reply]);
  }
}
