// Lets an OpenAI model do a task on a desktop that can reach only the hosts that you name.
//
// OPENAI_API_KEY=... node openai_loop.mjs "What does example.com say?" example.com

import { createInterface } from "node:readline";

import { Deskbox } from "deskbox";
import { NotConfirmed, OpenAIAdapter } from "deskbox/openai";
import OpenAI from "openai";

const MODEL = "gpt-5.5";
const TURNS_MAX = 50;

/** @param {import("deskbox/openai").SafetyCheck} check */
async function confirm(check) {
  console.error(`OpenAI warns: ${JSON.stringify(check.message)} Go on? [y/N]`);
  const lines = createInterface({ input: process.stdin });
  const answer = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return !answer.done && answer.value.trim().toLowerCase() === "y";
}

/** @param {string} message */
function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

/** @param {string} task @param {OpenAI} client @param {OpenAIAdapter} adapter */
async function work(task, client, adapter) {
  const request = { model: MODEL, tools: adapter.tools };
  let response = await client.responses.create({ ...request, input: task });
  for (let turn = 0; turn < TURNS_MAX; turn++) {
    const input = await adapter.handle(response);
    if (input.length === 0) {
      console.log(response.output_text);
      return;
    }
    response = await client.responses.create({
      ...request,
      input,
      previous_response_id: response.id,
    });
  }
  fail(`The model has not finished after ${String(TURNS_MAX)} turns.`);
}

/** @param {string} task @param {string[]} hosts */
async function main(task, hosts) {
  const client = new OpenAI();
  const box = await new Deskbox().create({ allow: hosts });
  try {
    console.error("Watch at", box.watchUrl);
    await work(task, client, new OpenAIAdapter(box, { confirm }));
  } catch (error) {
    if (!(error instanceof NotConfirmed)) throw error;
    fail(error.message);
  } finally {
    await box.destroy();
  }
}

const [task, ...hosts] = process.argv.slice(2);
if (task) await main(task, hosts);
else fail("Usage: node openai_loop.mjs TASK [HOST...]");
