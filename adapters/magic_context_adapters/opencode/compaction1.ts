// OpenCode 1's automatic compaction, which reads its switch from the live config object each time.
import type { Json } from "../shim/channel.ts";

// Setup changes this when it has turned the switch off in the config file, for version 2.
const TURNED_OFF_BY_SETUP: boolean = false;
const HEADLESS = process.argv.includes("run");

/**
 * It is off, with one exception. We mend an overflow by starting a new run, and neither `opencode run` nor a subagent's
 * parent waits for one. There the switch is on while a request waits for its answer, so that only a refusal trips it.
 */
export class HostCompaction {
  private waiting = new Set<string>();
  private ours?: Json;

  configure(config: Json, managed: boolean): void {
    if (managed) this.ours = config.compaction = { ...config.compaction, auto: false, prune: false };
    else if (TURNED_OFF_BY_SETUP) config.compaction = { ...config.compaction, auto: true };
  }

  asked(session: string, subagent: boolean): void {
    if (!this.ours || !(HEADLESS || subagent)) return;
    this.waiting.add(session);
    this.ours.auto = true;
  }

  /** Returns whether the switch was on. */
  answered(session: string): boolean {
    const wasOn = this.waiting.size > 0;
    this.waiting.delete(session);
    if (this.ours) this.ours.auto = this.waiting.size > 0;
    return wasOn;
  }
}
