// Written by `git checkpoint enable`, and removed by `git checkpoint disable`.
// It passes pi's events to git-checkpoint. It never throws, since that would block the tool.
import { spawnSync } from "node:child_process";
import process from "node:process";

const launch = { programs: ["git-checkpoint"], args: ["hook"] };

/** @typedef {{ getSessionId(): string, getSessionFile(): string | undefined }} Sessions */
/** @typedef {{ notify(message: string, type: string): void }} Screen */
/** @typedef {{ cwd: string, sessionManager: Sessions, model?: { contextWindow?: number }, hasUI?: boolean, ui: Screen }} Context */
/** @typedef {Record<string, any>} Event */
/** @typedef {{ on(name: string, handler: (event: Event, ctx: Context) => unknown): void, sendMessage(message: object): unknown }} Pi */

/** @param {string} input */
const callProgram = (input) => {
  for (const program of launch.programs) {
    const { pid, stdout } = spawnSync(program, launch.args, { input, encoding: "utf8", timeout: 120000 });
    if (pid) return stdout ? JSON.parse(stdout) : {};
  }
  return undefined;
};

/** @param {Pi} pi */
export default (pi) => {
  let hasWarned = false;
  /** The prompt as it was typed, before a skill or a template is expanded. @type {string | undefined} */
  let typed;

  /** @param {Context} ctx @param {string} message */
  const tellUser = (ctx, message) => (ctx.hasUI ? ctx.ui.notify(message, "warning") : process.stderr.write(`${message}\n`));

  /** Returns what the model is to be told. @param {Event} event @param {Context} ctx @returns {string | undefined} */
  const hook = (event, ctx) => {
    try {
      const sessions = ctx.sessionManager;
      const place = { cwd: ctx.cwd, sessionId: sessions.getSessionId(), sessionFile: sessions.getSessionFile() };
      const reply = callProgram(JSON.stringify({ event, ctx: place, window: ctx.model?.contextWindow }));
      if (!reply && !hasWarned) tellUser(ctx, "git-checkpoint was not found, so turns are not being saved.");
      hasWarned ||= !reply;
      if (reply?.systemMessage) tellUser(ctx, reply.systemMessage);
      return reply?.hookSpecificOutput?.additionalContext;
    } catch {
      return undefined;
    }
  };

  /** @param {string} content */
  const message = (content) => ({ customType: "git-checkpoint", content, display: false });

  for (const name of ["session_start", "agent_settled", "session_before_compact", "session_shutdown"]) {
    pi.on(name, ({ type, reason, previousSessionFile }, ctx) => void hook({ type, reason, previousSessionFile }, ctx));
  }
  pi.on("input", ({ text, streamingBehavior }) => {
    if (!streamingBehavior) typed = text;
  });
  pi.on("before_agent_start", ({ type, prompt }, ctx) => {
    const text = hook({ type, prompt: typed ?? prompt }, ctx);
    typed = undefined;
    return text ? { message: message(text) } : undefined;
  });
  pi.on("tool_call", ({ type, toolName, toolCallId, input }, ctx) => void hook({ type, toolName, toolCallId, input }, ctx));
  pi.on("tool_result", ({ type, toolName, toolCallId, input, content }, ctx) => {
    const text = hook({ type, toolName, toolCallId, input }, ctx);
    return text ? { content: [...(content ?? []), { type: "text", text }] } : undefined;
  });
  pi.on("session_compact", ({ type }, ctx) => {
    const text = hook({ type }, ctx);
    if (text) pi.sendMessage(message(text));
  });
};
