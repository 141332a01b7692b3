// Our tools, as the host wants them defined. The daemon checks their arguments, and forgives more than the host would.
import type { Json } from "../shim/channel.ts";
import type { ToolSpec } from "../shim/client.ts";

/** Pi's check cannot be turned off, so the model's arguments ride past it beside blanks for the required ones. */
function unchecked({ properties, required = [] }: Json, given: Json): Json {
  const blanks = required.map((key: string) => [
    key,
    properties[key].type === "array" ? [] : (properties[key].enum?.[0] ?? ""),
  ]);
  return { ...Object.fromEntries(blanks), unchecked: given };
}

export function defineTool(
  { name, description, parameters }: ToolSpec,
  omp: boolean,
  call: (ctx: Json, params: Json) => Promise<Json>,
): Json {
  const forOmp = { loadMode: "essential", approval: "read", lenientArgValidation: true }; // else it hides the tool, asks and checks
  return {
    name,
    label: name,
    description,
    parameters,
    ...(omp ? forOmp : { prepareArguments: (given: Json) => unchecked(parameters, given) }),
    async execute(id: string, args: Json, _signal: Json, _update: Json, ctx: Json) {
      const { text, media } = await call(ctx, { name, arguments: args.unchecked ?? args, call_id: id });
      const images = media.map(({ type, data }: Json) => ({ type: "image", mimeType: type, data }));
      return { content: [{ type: "text", text }, ...images], details: {} };
    },
  };
}

/** Pi remembers in the session that a tool was absent once, and keeps it off. One that is denied is not listed at all. */
export async function reactivate(pi: Json, tools: ToolSpec[]): Promise<void> {
  const active: string[] = pi.getActiveTools();
  const known = pi.getAllTools().map((tool: Json) => tool.name);
  const off = tools.map((tool) => tool.name).filter((name) => known.includes(name) && !active.includes(name));
  if (off.length) await pi.setActiveTools([...active, ...off]);
}
