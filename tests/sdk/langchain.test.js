import assert from "node:assert/strict";
import test from "node:test";
import { tool } from "@langchain/core/tools";
import { ChatOpenAI } from "@langchain/openai";
import * as common from "./common.js";

const { apiKey, baseURL, messages } = common;
const chat = (model) => new ChatOpenAI({ model, apiKey, maxRetries: 0, configuration: { baseURL } });

const forms = {
  invoke: (model, history = messages) => model.invoke(history),
  stream: async (model, history = messages) =>
    (await common.collect(await model.stream(history))).reduce((all, more) => all.concat(more)),
};

for (const [form, ask] of Object.entries(forms)) {
  test(`${form}: text and usage`, async () => {
    const reply = await ask(chat("text"));
    assert.deepEqual([reply.content, reply.usage_metadata.total_tokens], [common.TEXT, 18]);
  });

  test(`${form}: a tool loop keeps the reasoning of each step`, async () => {
    const weather = tool(common.weather, { name: "weather", schema: common.City });
    const model = chat("agent").bindTools([weather]);
    const history = [...messages];
    let reply;
    while ((reply = await ask(model, history)).tool_calls.length) {
      history.push(reply, ...(await weather.batch(reply.tool_calls)));
    }
    assert.equal(reply.content, common.AGENT_ANSWER);
  });

  test(`${form}: truncation`, async () => {
    assert.equal((await ask(chat("truncated"))).response_metadata.finish_reason, "length");
  });

  test(`${form}: a failure after output`, () =>
    assert.rejects(ask(chat("broken")), /The model broke/));
}

test("structured output", async () => {
  const model = chat("person").withStructuredOutput(common.Person, { method: "jsonSchema" });
  assert.deepEqual(await model.invoke(messages), common.PERSON);
});

test("a refusal is not parsed as an answer", async () => {
  const options = { method: "jsonSchema", includeRaw: true };
  const model = chat("refusal").withStructuredOutput(common.Person, options);
  assert.equal((await model.invoke(messages)).parsed, null);
});
