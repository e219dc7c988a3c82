import assert from "node:assert/strict";
import test from "node:test";
import { ChatOpenAI } from "@langchain/openai";
import * as common from "./common.js";

const { apiKey, baseURL, messages } = common;
const chat = (model) => new ChatOpenAI({ model, apiKey, maxRetries: 0, configuration: { baseURL } });

const forms = {
  invoke: (model) => model.invoke(messages),
  stream: async (model) =>
    (await common.collect(await model.stream(messages))).reduce((all, more) => all.concat(more)),
};

for (const [form, ask] of Object.entries(forms)) {
  test(`${form}: text and usage`, async () => {
    const reply = await ask(chat("text"));
    assert.deepEqual([reply.content, reply.usage_metadata.total_tokens], [common.TEXT, 18]);
  });

  test(`${form}: truncation`, async () => {
    assert.equal((await ask(chat("truncated"))).response_metadata.finish_reason, "length");
  });

  test(`${form}: a failure after output`, () =>
    assert.rejects(ask(chat("broken")), /The model broke/));
}

test("a refusal is not parsed as an answer", async () => {
  const options = { method: "jsonSchema", includeRaw: true };
  const model = chat("refusal").withStructuredOutput(common.Person, options);
  assert.equal((await model.invoke(messages)).parsed, null);
});
