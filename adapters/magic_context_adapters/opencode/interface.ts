// The plugin's half in the terminal interface: the status line and, in version 2, warnings and the output of commands.
// @ts-expect-error: only the host can resolve this
import { createElement, effect, insert, setProp } from "@opentui/solid";
// @ts-expect-error: only the host can resolve this
import { createEffect, createSignal, on } from "solid-js";
import type { Json } from "../shim/channel.ts";
import { PLUGIN_RPC, readSignal, signalEvent } from "./signals.ts";

const [statuses, setStatuses] = createSignal({});

function noteStatus({ session, status }: Json): void {
  if (status !== undefined) setStatuses((known: Json) => ({ ...known, [session]: status }));
}

/** `session` and `colour` are read reactively. `ask` has the plugin send the status of a session that is opened. */
function statusLine(session: () => string | undefined, colour: () => Json, ask: (session: string) => Promise<unknown>) {
  const line = createElement("text");
  setProp(line, "wrapMode", "none");
  effect(() => setProp(line, "fg", colour()));
  createEffect(on(session, (id?: string) => id && ask(id).catch(() => {})));
  insert(line, () => statuses()[session() ?? ""] ?? "");
  return line;
}

async function interface1(api: Json): Promise<void> {
  api.event.on("tui.command.execute", (event: Json) => noteStatus(readSignal(event) ?? {}));
  const ask = (session: string) => api.client.tui.publish({ body: signalEvent({ session }) });
  const session_prompt_right = (_: Json, slot: Json) =>
    statusLine(
      () => slot.session_id,
      () => api.theme.current.textMuted,
      ask,
    );
  api.slots.register({ slots: { session_prompt_right } });
}

function interface2(ctx: Json): () => void {
  const ask = async (session: string) => {
    const location = ctx.data.session.get(session)?.location ?? ctx.location;
    await ctx.client.rpc(PLUGIN_RPC).status({ session }, { location });
  };
  const render = (slot: Json) =>
    statusLine(
      () => slot.sessionID,
      () => ctx.theme.text.muted,
      ask,
    );
  ctx.ui.slot({ append: "prompt.footer.status", render });
  return ctx.data.listen(({ details: { type, data } }: Json) => {
    if (type === "rpc.magic-context.status") noteStatus(data);
    if (type === "rpc.magic-context.warning")
      ctx.ui.toast.show({ message: data.text, variant: data.level ?? "warning", duration: 15_000 });
    if (type === "rpc.magic-context.output" && ctx.ui.router.current().sessionID === data.session) {
      void ctx.ui.dialog.alert({ title: `/${data.name}`, message: data.text });
      ctx.ui.dialog.set({ size: "large" });
    }
  });
}

export default { id: "magic-context-status", tui: interface1, setup: interface2 };
