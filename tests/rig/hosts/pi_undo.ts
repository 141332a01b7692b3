// RPC mode has no way to move within the session tree, so the driver adds a command that does.

type Entry = { id: string; type: string; message?: { role: string } };
type Context = {
  sessionManager: { getBranch(): Entry[] };
  navigateTree(id: string, options: object): Promise<unknown>;
};
type Command = { description: string; handler(count: string, context: Context): Promise<void> };

export default function (pi: { registerCommand(name: string, command: Command): void }) {
  pi.registerCommand("rig-undo", {
    description: "Take back the last prompts",
    async handler(count, context) {
      const prompts = context.sessionManager.getBranch().filter((entry) => entry.message?.role === "user");
      const target = prompts.at(-Number(count));
      if (target) await context.navigateTree(target.id, { summarize: false });
    },
  });
}
