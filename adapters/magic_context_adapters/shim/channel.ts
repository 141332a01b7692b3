// JSON-RPC over the stdio of a child process.
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";

// biome-ignore lint/suspicious/noExplicitAny: the hosts' objects and the wire's values are open-ended
export type Json = any;
export type Handlers = Record<string, (params: Json, signal: AbortSignal) => Json>;

/** The daemon answered, and said no. */
export class Refusal extends Error {}

/** The daemon is there, and did not answer in time. */
export class Silence extends Error {}

export class Channel {
  closed = false;
  private child: ChildProcess;
  private handlers: Handlers;
  private pending = new Map<number, (error: Error | null, result?: Json) => void>();
  private serving = new Map<Json, AbortController>();
  private chunks: Buffer[] = [];
  private held = 0;
  private wanted = 0;
  private serial = 0;
  private complaint = "";

  constructor(command: string[], handlers: Handlers) {
    this.handlers = handlers;
    this.child = spawn(command[0], command.slice(1), { stdio: "pipe" });
    this.child.on("error", (error) => this.close(error.message));
    this.child.on("close", () => this.close(this.complaint.trim().split("\n").at(-1)));
    this.child.stdin?.on("error", () => {}); // "close" follows
    this.child.stdout?.on("data", (chunk) => this.receive(chunk));
    this.child.stderr?.on("data", (chunk) => {
      this.complaint = (this.complaint + chunk).slice(-2000);
    });
    // An idle child must not keep the host from exiting. While a call is pending, its deadline keeps the host alive.
    this.child.unref();
    for (const pipe of this.child.stdio) (pipe as Socket | null)?.unref?.();
  }

  call(method: string, params: Json, deadline: number): Promise<Json> {
    if (this.closed) return Promise.reject(new Error("the connection is closed"));
    return new Promise((resolve, reject) => {
      const id = ++this.serial;
      const timer = setTimeout(() => this.close(`no answer in ${deadline / 1000} s`, Silence), deadline);
      this.pending.set(id, (error, result) => {
        clearTimeout(timer);
        this.pending.delete(id);
        if (error) reject(error);
        else resolve(result);
      });
      this.send({ id, method, params });
    });
  }

  close(reason?: string, Kind: new (message: string) => Error = Error): void {
    if (this.closed) return;
    this.closed = true;
    this.child.kill();
    for (const settle of this.pending.values()) settle(new Kind(reason || "the connection was closed"));
    for (const work of this.serving.values()) work.abort();
  }

  private send(message: Json): void {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    if (!this.closed) this.child.stdin?.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  private receive(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.held += chunk.length;
    while (this.held > 0 && this.held >= this.wanted) {
      const data = this.chunks.length > 1 ? Buffer.concat(this.chunks) : this.chunks[0];
      const start = data.indexOf("\r\n\r\n") + 4;
      if (start < 4) return;
      const end = start + Number(/content-length: *(\d+)/i.exec(data.toString("latin1", 0, start))?.[1]);
      this.chunks = [data];
      this.wanted = end;
      if (data.length < end) return;
      this.chunks = [data.subarray(end)];
      this.held = data.length - end;
      this.wanted = 0;
      try {
        this.dispatch(JSON.parse(data.toString("utf8", start, end)));
      } catch {
        this.close("the daemon sent something that is not JSON-RPC");
        return;
      }
    }
  }

  private dispatch({ id, method, params, result, error }: Json): void {
    if (!method) this.pending.get(id)?.(error ? new Refusal(error.message) : null, result);
    else if (method === "$/cancelRequest") this.serving.get(params.id)?.abort();
    else void this.serve(id, method, params);
  }

  private async serve(id: Json, method: string, params: Json): Promise<void> {
    const work = new AbortController();
    this.serving.set(id, work);
    try {
      const result = (await this.handlers[method](params, work.signal)) ?? null;
      if (id !== undefined) this.send({ id, result });
    } catch (error) {
      if (id !== undefined) this.send({ id, error: { code: -32000, message: (error as Error).message } });
    }
    this.serving.delete(id);
  }
}
