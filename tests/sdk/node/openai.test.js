import assert from "node:assert/strict";
import test from "node:test";
import OpenAI from "openai";
import { zodResponseFormat } from "openai/helpers/zod";
import * as common from "./common.js";

const { apiKey, baseURL, messages } = common;
const { completions } = new OpenAI({ apiKey, baseURL, maxRetries: 0 }).chat;
const response_format = zodResponseFormat(common.Person, "person");

const forms = {
  parse: (request) => completions.parse({ messages, ...request }),
  stream: (request) =>
    completions
      .stream({ messages, stream_options: { include_usage: true }, ...request })
      .finalChatCompletion(),
};

test("create", async () => {
  const completion = await completions.create({ model: "text", messages });
  assert.equal(completion.choices[0].message.content, common.TEXT);
  const chunks = await common.collect(
    await completions.create({ model: "text", messages, stream: true }),
  );
  assert.equal(chunks.map((chunk) => chunk.choices[0].delta.content ?? "").join(""), common.TEXT);
});

for (const [form, ask] of Object.entries(forms)) {
  test(`${form}: n, stop and usage`, async () => {
    const { choices, usage } = await ask({ model: "text", n: 2, stop: " there" });
    assert.deepEqual(choices.map((choice) => choice.message.content), ["Héllo 🌍", "Héllo 🌍"]);
    assert.equal(usage.total_tokens, 36);
  });

  test(`${form}: structured output`, async () => {
    const { choices } = await ask({ model: "person", response_format });
    assert.deepEqual(choices[0].message.parsed, common.PERSON);
  });

  test(`${form}: a refusal`, async () => {
    const { message } = (await ask({ model: "refusal", response_format })).choices[0];
    assert.deepEqual([message.refusal, message.parsed], [common.REFUSAL, null]);
  });

  test(`${form}: truncation`, () =>
    assert.rejects(ask({ model: "truncated", response_format }), /length limit/));

  test(`${form}: citations`, async () => {
    const { message } = (await ask({ model: "cited", web_search_options: {} })).choices[0];
    const cited = message.annotations.map(({ url_citation: citation }) =>
      message.content.slice(citation.start_index, citation.end_index),
    );
    assert.deepEqual(cited, ["Oslo", "Rome"]);
  });

  test(`${form}: a rate limit inside a 200`, () =>
    assert.rejects(ask({ model: "limited" }), OpenAI.RateLimitError));

  test(`${form}: a failure after output`, () =>
    assert.rejects(ask({ model: "broken" }), /The model broke/));
}

test("a stream that is cut is not a silent success", async () => {
  const stream = await completions.create({ model: "cut", messages, stream: true });
  await assert.rejects(common.collect(stream), OpenAI.APIError);
});
