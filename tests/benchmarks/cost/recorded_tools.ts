// Replaces the host's built-in tools with ones that return recorded results. Nothing is executed.
import { readFileSync } from "node:fs";
import { join } from "node:path";
// @ts-expect-error: only the host can resolve this
import * as host from "@earendil-works/pi-coding-agent";

function piTools() {
  const { createReadToolDefinition, createBashToolDefinition, createEditToolDefinition, createWriteToolDefinition } =
    host;
  return [createReadToolDefinition, createBashToolDefinition, createEditToolDefinition, createWriteToolDefinition].map(
    (create) => create(process.cwd()),
  );
}

// OMP's own tools take other arguments than the recorded ones, so these take any.
function ompTools() {
  return ["read", "bash", "edit", "write", "other"].map((name) => ({
    name,
    label: name,
    description: name,
    parameters: { type: "object", properties: {}, additionalProperties: true },
    loadMode: "essential",
    approval: "read",
  }));
}

const other = {
  name: "other",
  label: "other",
  description: "Calls any other tool.",
  parameters: { type: "object", properties: { tool: { type: "string" }, input: { type: "object" } } },
};

export default function (pi: host.ExtensionAPI) {
  const results = process.env.RECORDED_RESULTS as string;
  for (const tool of "zod" in pi ? ompTools() : [...piTools(), other]) {
    pi.registerTool({
      ...tool,
      // The model sends recorded calls only to tools that carry this mark.
      description: `${tool.description} [replayed]`,
      execute: async (id: string) => ({ details: {}, ...JSON.parse(readFileSync(join(results, id), "utf8")) }),
    });
  }
}
