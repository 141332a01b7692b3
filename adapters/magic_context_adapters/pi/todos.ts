// `/todos` and the list above the editor. Both read the host's own branch, so they are right at once after a move.
import type { Json } from "../shim/channel.ts";
import type { Welcome } from "../shim/client.ts";

interface Todo {
  content: string;
  status: string;
}

const TODO_TOOL = "todowrite";
const OVERLAY_ROWS = 7;
const TODO_LOOKS: Record<string, [sign: string, colour: string]> = {
  pending: ["○", "text"],
  in_progress: ["▸", "accent"],
  completed: ["✓", "dim"],
  cancelled: ["✗", "dim"],
};

const isOpen = (todo: Todo) => todo.status !== "completed" && todo.status !== "cancelled";

/** The list in the branch's latest call that succeeded. */
function latestTodos(ctx: Json): Todo[] {
  const messages: Json[] = ctx.sessionManager.getBranch().flatMap((entry: Json) => entry.message ?? []);
  const result = messages.findLast((message) => message.toolName === TODO_TOOL && !message.isError);
  if (!result) return [];
  const isCall = (block: Json) => block.id === result.toolCallId;
  const asking = messages.findLast((message) => message.role === "assistant" && message.content.some(isCall));
  const todos = asking?.content.find(isCall).arguments.todos;
  // The branch holds the arguments as the model sent them, before the daemon tidied them.
  const given: Json[] = [typeof todos === "string" ? JSON.parse(todos) : (todos ?? [])].flat();
  return given.map(({ content, status }) => ({ content, status: String(status).toLowerCase() }));
}

/** A heading and at most `rows` items, starting near the first that is still open. */
function todoLines(todos: Todo[], paint: (colour: string, text: string) => string, rows = todos.length): string[] {
  const start = Math.max(0, Math.min(todos.findIndex(isOpen) - 1, todos.length - rows));
  const items = todos.slice(start, start + rows).map(({ content, status }) => {
    const [sign, colour] = TODO_LOOKS[status] ?? TODO_LOOKS.pending;
    return paint(colour, `${sign} ${String(content).replace(/[\s\p{Cc}]+/gu, " ")}`);
  });
  const more = items.length < todos.length ? " · /todos shows all" : "";
  const done = todos.filter((todo) => !isOpen(todo)).length;
  return [paint("muted", `Todos · ${done} of ${todos.length} done${more}`), ...items];
}

export function installTodos(pi: Json, welcome: Welcome): void {
  if (!welcome.tools.some((tool) => tool.name === TODO_TOOL)) return;
  const painter = (ctx: Json) => (colour: string, text: string) =>
    ctx.mode === "tui" ? ctx.ui.theme.fg(colour, text) : text;

  pi.registerCommand("todos", {
    description: "Show the agent's todo list",
    async handler(_args: string, ctx: Json) {
      const todos = latestTodos(ctx);
      const text = todos.length ? todoLines(todos, painter(ctx)).join("\n") : "The todo list is empty.";
      if (ctx.hasUI) ctx.ui.notify(text, "info");
      else console.error(text);
    },
  });

  if (!welcome.switches.todo_overlay) return;
  for (const event of ["session_start", "session_tree", "turn_end"]) {
    pi.on(event, (_event: Json, ctx: Json) => {
      if (!ctx.hasUI) return;
      const todos = latestTodos(ctx);
      const lines = todos.some(isOpen) ? todoLines(todos, painter(ctx), OVERLAY_ROWS) : undefined;
      ctx.ui.setWidget("magic-context-todos", lines);
    });
  }
}
