// The host's own compaction: answered at once, with no model call, and used to keep the host's own work small.
import type { Json } from "../shim/channel.ts";
import { type Conversation, GO_ON, type Plan } from "../shim/conversation.ts";
import { keyOf } from "./messages.ts";

function entryKey(entry: Json): string {
  if (entry.type === "message") return keyOf(entry.message);
  const role = entry.type === "branch_summary" ? "branchSummary" : entry.type.replace("_message", "");
  return keyOf({ role, timestamp: Date.parse(entry.timestamp) });
}

/** Whether the host takes this failed reply for an overflow. */
async function hostSeesOverflow(message: Json): Promise<boolean> {
  // @ts-expect-error: only the host can resolve this
  const ai = await import("@earendil-works/pi-ai").catch(() => undefined);
  return Boolean(ai?.isContextOverflow?.(message));
}

export function answerCompaction(
  pi: Json,
  omp: boolean,
  enabled: boolean,
  conversationOf: (ctx: Json) => Conversation,
) {
  let automatic: string | undefined;
  let mendable = false;
  let unsubscribe: Json;

  const checkpoint = async (ctx: Json, reason: string) => {
    const conversation = conversationOf(ctx);
    const answer = await conversation.checkpoint(reason);
    if (!answer) return answer;
    const key = conversation.keys[answer.first_kept];
    const entry = ctx.sessionManager.getBranch().findLast((entry: Json) => entryKey(entry) === key);
    return entry ? { summary: answer.summary, firstKeptEntryId: entry.id } : null;
  };

  // OMP says why it compacts only in this earlier event, which a manual compaction does not send.
  pi.on("auto_compaction_start", (event: Json) => {
    automatic = event.reason === "incomplete" ? "overflow" : event.reason; // a reply that ran out of room
  });
  pi.on("session_before_compact", async (event: Json, ctx: Json) => {
    const reason = event.reason ?? automatic ?? "manual";
    automatic = undefined;
    // A user who says what to keep wants a summary written by the model.
    if (!enabled || event.customInstructions) return;
    const answer = await checkpoint(ctx, reason === "manual" || reason === "overflow" ? reason : "threshold");
    if (answer === undefined) return; // the daemon is gone or has stepped aside, so the host looks after itself
    if (answer) return { compaction: { ...answer, tokensBefore: event.preparation.tokensBefore } };
    if (reason !== "manual") return { cancel: true };
  });

  // The host retries some overflows by itself, once, and no other refusal. OMP says whether it is about to.
  pi.on(omp ? "agent_end" : "agent_settled", ({ willContinue }: Json) => {
    if (!mendable || willContinue) return;
    mendable = false;
    const message = { customType: "magic-context", content: GO_ON, display: false };
    // OMP may have taken the failed reply away, and does not start a follow-up that would come straight after a prompt.
    pi.sendMessage(message, { triggerTurn: true, deliverAs: omp ? "steer" : "followUp" });
  });

  return {
    async failed(conversation: Conversation, message: Json): Promise<void> {
      const overflow = await hostSeesOverflow(message);
      const advice = await conversation.failed({
        error: message.errorMessage ?? "",
        status: message.errorStatus,
        overflow,
      });
      mendable = Boolean(advice.retry);
    },
    planned(plan: Plan): void {
      mendable = false;
      if (!plan.checkpoint || omp || unsubscribe) return;
      // While anyone listens to turn_end, Pi copies the whole branch twice a step. So listen only when there is work.
      unsubscribe = pi.on("turn_end", async (event: Json, ctx: Json) => {
        unsubscribe = unsubscribe?.();
        const answer = await checkpoint(ctx, "routine");
        if (answer) return { entries: [...event.entries, { type: "compaction", ...answer }] };
      });
    },
  };
}
