// Written by `git checkpoint enable`, and removed by `git checkpoint disable`.
// It passes the agent's events to git-checkpoint, and never lets a failure reach the agent.
import { spawnSync } from "node:child_process";

const launch = { programs: ["git-checkpoint"], args: ["hook"] };

/** @typedef {{ id: string, parentID?: string }} Session */
/** @typedef {{ path: { id: string } }} Query */
/** @typedef {{ showToast(toast: { body: object }): Promise<unknown> }} Screen */
/** @typedef {{ session: { get(query: Query): Promise<{ data?: Session }>, messages(query: Query): Promise<{ data?: unknown[] }> }, tui?: Screen }} Client */
/** @typedef {{ sessionID?: string, model?: { limit?: { context?: number } } }} Input */

/** @param {string} input */
const callProgram = (input) => {
  for (const program of launch.programs) {
    // Synchronous, because the agent exits without waiting for its last event's handlers.
    const { pid, stdout } = spawnSync(program, launch.args, { input, encoding: "utf8", timeout: 120000 });
    if (pid) return stdout ? JSON.parse(stdout) : {};
  }
  return undefined;
};

/** @param {{ client: Client, directory: string }} context */
export const GitCheckpoint = async ({ client, directory }) => {
  /** What each session's model is to be told, until the turn that has seen it ends. @type {Map<string, { text: string, seen: boolean }>} */
  const told = new Map();
  /** @type {Set<string>} */
  const compacted = new Set();
  /** @type {number | undefined} */
  let window;
  /** @type {Promise<void>} */
  let queue = Promise.resolve();
  let hasWarned = false;

  /** @param {string} message */
  const tellUser = (message) => client.tui?.showToast({ body: { message, variant: "warning", duration: 15000 } }).catch(() => undefined);

  /** @param {string} id @param {object} payload @param {boolean} withMessages */
  const run = async (id, payload, withMessages) => {
    const [{ data: info }, messages] = await Promise.all([
      client.session.get({ path: { id } }),
      withMessages ? client.session.messages({ path: { id } }) : undefined,
    ]);
    let root = info;
    while (root?.parentID) root = (await client.session.get({ path: { id: root.parentID } })).data;
    const transcript = messages && { info, messages: messages.data };
    const reply = callProgram(JSON.stringify({ ...payload, cwd: directory, root: root?.id, window, transcript, tellsUser: true }));
    if (!reply && !hasWarned) tellUser("git-checkpoint was not found, so turns are not being saved.");
    hasWarned ||= !reply;
    if (reply?.systemMessage) tellUser(reply.systemMessage);
    if (reply?.hookSpecificOutput) told.set(id, { text: reply.hookSpecificOutput.additionalContext, seen: false });
  };

  /** @param {string | undefined} id @param {object} payload @param {boolean} withMessages */
  const hook = (id, payload, withMessages) => {
    if (id) queue = queue.then(() => run(id, payload, withMessages)).catch(() => undefined);
    return queue;
  };

  return {
    /** @param {Input} input @param {{ parts: { type: string }[] }} output */
    "chat.message": (input, output) => {
      const parts = output.parts.filter((part) => part.type === "text");
      return hook(input.sessionID, { input, output: { parts } }, true);
    },
    /** @param {Input} input @param {{ args?: object }} output */
    "tool.execute.before": (input, output) => hook(input.sessionID, { input, output: { args: output?.args ?? {} } }, false),
    /** @param {Input} input */
    "tool.execute.after": (input) => hook(input.sessionID, { input: { args: {}, ...input } }, false),
    /** @param {Input} input */
    "experimental.session.compacting": (input) => hook(input.sessionID, { input, output: { context: [] } }, true),
    /** @param {Input} input @param {{ system: string[] }} output */
    "experimental.chat.system.transform": async ({ sessionID, model }, output) => {
      window = model?.limit?.context ?? window;
      await queue;
      if (!sessionID) return;
      if (compacted.delete(sessionID)) await hook(sessionID, { input: { sessionID }, output: { system: [] } }, false);
      const context = told.get(sessionID);
      if (context) {
        output.system.push(context.text);
        context.seen = true;
      }
    },
    /** @param {{ event: { type: string, properties?: { sessionID?: string } } }} payload */
    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      if (!id) return;
      if (event.type === "session.compacted") compacted.add(id);
      else if (event.type !== "session.idle") return;
      else if (told.get(id)?.seen) told.delete(id);
      await hook(id, { event }, true);
    },
    dispose: () => queue,
  };
};
