import type { operations } from "./api.js";

type Content<T> = T extends { content: { "application/json": infer Body } } ? Body : never;

/** The name of every operation that REST offers. */
export type Operation = Exclude<keyof operations, `gateway.${string}` | "runtime.status">;
export type Arguments<Name extends Operation> = Content<NonNullable<operations[Name]["requestBody"]>>;
export type Result<Name extends Operation> = Content<operations[Name]["responses"][200]>;

type Options<Name extends Operation, Given extends string> = Omit<Arguments<Name>, Given>;

export interface CtxOptions {
  /** The project's name, its id, or the absolute path of a folder in it. By default, the working directory. */
  project?: string;
  /** What `ctx gateway token` prints. By default, `CTX_TOKEN`. */
  token?: string;
  /** By default, `CTX_GATEWAY_URL`, or else port 7788 on loopback. */
  url?: string;
  /** Calls with the same session are one conversation, which stays with the Context that it last used. */
  session?: string;
}

export interface CallOptions {
  /** A write that is repeated with the same id is applied once. */
  requestId?: string;
  signal?: AbortSignal;
}

/** `code` is the gateway's own, or `unreachable`, or `queued` for a write that is on disk but not applied yet. */
export class CtxError extends Error {
  override readonly name = "CtxError";

  constructor(
    readonly code: string,
    message: string,
    readonly status?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** One project, through the gateway. Results are the JSON that the `ctx` command prints. */
export class Ctx {
  readonly #url: string;
  readonly #headers: Record<string, string>;

  constructor({ project = process.cwd(), token = process.env.CTX_TOKEN, url, session }: CtxOptions = {}) {
    if (!token) throw new CtxError("unauthorized", "give a token, or set CTX_TOKEN; `ctx gateway token` prints it");
    this.#url = (url ?? process.env.CTX_GATEWAY_URL ?? "http://127.0.0.1:7788").replace(/\/+$/, "");
    this.#headers = {
      "Content-Type": "application/json",
      "X-Ctx-Token": token,
      "X-Ctx-Project": utf8(project),
      ...(session && { "X-Ctx-Session": utf8(session) }),
    };
  }

  /** Run any operation, named as its command is: `search`, `note.add`. */
  async call<Name extends Operation>(
    operation: Name,
    args: Arguments<Name>,
    { requestId, signal }: CallOptions = {},
  ): Promise<Result<Name>> {
    const headers = { ...this.#headers, ...(requestId && { "Idempotency-Key": utf8(requestId) }) };
    const request = { method: "POST", headers, body: JSON.stringify(args), signal, redirect: "error" } as const;
    let status: number, body: unknown;
    try {
      const response = await fetch(`${this.#url}/v1/${operation.replaceAll(".", "/")}`, request);
      [status, body] = [response.status, await response.json()];
    } catch (cause) {
      if (signal?.aborted) throw cause;
      throw new CtxError("unreachable", `no gateway answers at ${this.#url}; run \`ctx gateway start\``, undefined, { cause });
    }
    if (status === 200) return body as Result<Name>;
    if (status === 202) throw new CtxError("queued", "the write is on disk and will be applied; do not repeat it", status);
    const { error } = (body ?? {}) as { error?: { code: string; message: string } };
    throw new CtxError(error?.code ?? "error", error?.message ?? `${this.#url} answered ${status}`, status);
  }

  /** The current task, its open Notes and the Memory that matches the query. */
  orient(query?: string, options: Options<"orient", "query"> = {}): Promise<Result<"orient">> {
    return this.call("orient", { ...options, query });
  }

  /** A Manifest. Its `text` is for a model and fits `maxChars`; the rest says where each line came from. */
  compile(query?: string, options: Options<"compile", "query"> = {}): Promise<Result<"compile">> {
    return this.call("compile", { ...options, query });
  }

  /** The whole of one item of a Manifest. `compile` repeats the arguments that made the Manifest. */
  expand(
    manifestHash: string,
    options: Partial<Options<"expand", "manifestHash">>,
  ): Promise<Result<"expand">> {
    return this.call("expand", { level: "structured", compile: {}, ...options, manifestHash });
  }

  /** Checkpoint the task. What is left out carries over, and a list replaces the one before it. */
  checkpoint(changes: Arguments<"checkpoint">): Promise<Result<"checkpoint">> {
    return this.call("checkpoint", changes);
  }

  /** The task as last saved. */
  resume(contextId?: string, options: Options<"resume", "contextId"> = {}): Promise<Result<"resume">> {
    return this.call("resume", { ...options, contextId });
  }

  /** The best matches among verified Memories and stored turns, as short previews. */
  search(query: string, options: Options<"search", "query"> = {}): Promise<Result<"search">> {
    return this.call("search", { ...options, query });
  }

  /** Say that a verified Memory helped, which lifts its rank. One `eventId` counts once. */
  feedbackUse(kind: Arguments<"feedback.use">["kind"], id: string, eventId: string): Promise<Result<"feedback.use">> {
    return this.call("feedback.use", { kind, id, eventId });
  }

  /** Keep something lasting, as `ctx remember` does. */
  remember(text: string, options: Options<"remember", "text"> = {}): Promise<Result<"remember">> {
    return this.call("remember", { ...options, text });
  }

  /** The Memories that match, with the turns that support them. */
  recall(query: string, options: Options<"recall", "query"> = {}): Promise<Result<"recall">> {
    return this.call("recall", { ...options, query });
  }

  /** Archive a task, by default the current one, so that it is no longer handed to agents. */
  contextDone(contextId?: string): Promise<Result<"context.done">> {
    return this.call("context.done", { context: contextId });
  }

  /** The stored conversations, the latest first. */
  sessionsList(options: Arguments<"sessions.list"> = {}): Promise<Result<"sessions.list">> {
    return this.call("sessions.list", options);
  }

  // Aliases, most of them the TypeScript tool's names. They are part of the public API.

  compileContext(...args: Parameters<Ctx["compile"]>) {
    return this.compile(...args);
  }

  contextExpand(...args: Parameters<Ctx["expand"]>) {
    return this.expand(...args);
  }

  contextOrient(...args: Parameters<Ctx["orient"]>) {
    return this.orient(...args);
  }

  loadContext(...args: Parameters<Ctx["resume"]>) {
    return this.resume(...args);
  }

  recordContextUse(...args: Parameters<Ctx["feedbackUse"]>) {
    return this.feedbackUse(...args);
  }

  saveContext(...args: Parameters<Ctx["checkpoint"]>) {
    return this.checkpoint(...args);
  }

  searchContext(...args: Parameters<Ctx["search"]>) {
    return this.search(...args);
  }

  sessions(...args: Parameters<Ctx["sessionsList"]>) {
    return this.sessionsList(...args);
  }

  taskEnd(...args: Parameters<Ctx["contextDone"]>) {
    return this.contextDone(...args);
  }
}

// fetch sends each character of a header as one byte.
function utf8(text: string): string {
  return Buffer.from(text).toString("latin1");
}
