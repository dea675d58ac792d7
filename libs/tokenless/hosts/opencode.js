// Written by `tokenless install opencode`; `tokenless uninstall opencode` removes it.
import { execFile } from "node:child_process"

const TOKENLESS = "tokenless"
const SERVE = []

// Never rejects: on any failure the reply is empty, and the result stays as it is.
const run = (args, input = "") =>
  new Promise((resolve) => {
    const child = execFile(TOKENLESS, args, { timeout: 20_000, maxBuffer: 2 ** 27 }, (error, out) => resolve(error ? "" : out))
    child.stdin.on("error", () => {}).end(input)
  })

export const Tokenless = async ({ client }) => {
  const agents = new Map()

  // A subagent has a session and rules of its own, and they say whether it may run `tokenless retrieve`.
  const rules = async (id) => {
    const [all, session] = await Promise.all([client.app.agents(), client.session.get({ path: { id } })])
    const agent = all.data.find(({ name }) => name === agents.get(id))
    return [...(agent?.permission ?? []), ...(session.data.permission ?? [])]
  }

  return {
    "chat.message": async ({ sessionID }, { message }) => {
      agents.set(sessionID, message.agent)
      run(SERVE)
    },
    "shell.env": async ({ sessionID }, { env }) => {
      Object.assign(env, { TOKENLESS_AGENT_ID: "opencode", TOKENLESS_SESSION_ID: sessionID ?? "" })
    },
    "tool.execute.after": async (input, output) => {
      if (!output?.content && !["bash", "grep", "glob"].includes(input.tool)) return
      try {
        const event = { input, output, rules: await rules(input.sessionID).catch(() => []) }
        Object.assign(output, JSON.parse(await run(["hook", "opencode"], JSON.stringify(event))))
      } catch {}
    },
  }
}
