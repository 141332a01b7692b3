// The plugin for OpenCode. Version 1 calls `server` and version 2 calls `setup`, once for each project directory.
import { hooks1 } from "./hooks1.ts";
import { hooks2 } from "./hooks2.ts";

export default { id: "magic-context", server: hooks1, setup: hooks2 };
