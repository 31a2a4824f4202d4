// Lets Claude do a task on a desktop that can reach only the hosts that you name.
//
//     ANTHROPIC_API_KEY=... node anthropic_loop.mjs "What does example.com say?" example.com

import Anthropic from "@anthropic-ai/sdk";
import { Deskbox } from "deskbox";
import { AnthropicAdapter } from "deskbox/anthropic";

const MODEL = "claude-sonnet-5-6";
const TURNS_MAX = 50;

/**
 * @param {AnthropicAdapter} adapter
 * @param {string} task
 */
async function converse(adapter, task) {
  const claude = new Anthropic();
  /** @type {Anthropic.Beta.BetaMessageParam[]} */
  const messages = [{ role: "user", content: task }];

  for (let turn = 0; turn < TURNS_MAX; turn++) {
    const reply = await claude.beta.messages.create({
      model: MODEL,
      max_tokens: 4096,
      messages,
      tools: adapter.tools,
      betas: adapter.betas.length > 0 ? adapter.betas : undefined,
    });
    for (const block of reply.content) {
      if (block.type === "text") console.log(block.text);
    }
    if (reply.stop_reason !== "tool_use") return;
    messages.push({ role: "assistant", content: reply.content });
    messages.push({ role: "user", content: await adapter.handle(reply) });
  }
  throw new Error(`Claude has not finished after ${TURNS_MAX} turns.`);
}

const [task, ...hosts] = process.argv.slice(2);
if (!task) {
  console.error("Usage: node anthropic_loop.mjs TASK [HOST...]");
  process.exit(1);
}

const box = await new Deskbox().create({ allow: hosts });
try {
  console.error("Watch at", box.watchUrl);
  await converse(new AnthropicAdapter(box), task);
} finally {
  await box.destroy();
}
