import assert from "node:assert/strict";
import test from "node:test";
import { createOpenAI } from "@ai-sdk/openai";
import { Output, generateText, streamText } from "ai";
import * as common from "./common.js";

const { apiKey, baseURL, messages } = common;
const provider = createOpenAI({ apiKey, baseURL });
const request = (model, more) => ({ model: provider.chat(model), messages, maxRetries: 0, ...more });

// `generateText` and `streamText` both give an object whose fields may be awaited.
const forms = {
  generateText: (...given) => generateText(request(...given)),
  streamText: async (...given) => {
    const result = streamText({ ...request(...given), onError() {} });
    const failure = (await common.collect(result.fullStream)).find((part) => part.type === "error");
    if (failure) throw new Error(failure.error.message);
    return result;
  },
};

for (const [form, ask] of Object.entries(forms)) {
  test(`${form}: text and usage`, async () => {
    const result = await ask("text");
    assert.deepEqual([await result.text, (await result.usage).totalTokens], [common.TEXT, 18]);
  });

  test(`${form}: structured output`, async () => {
    const result = await ask("person", { output: Output.object({ schema: common.Person }) });
    assert.deepEqual(await result.output, common.PERSON);
  });

  test(`${form}: truncation`, async () => {
    assert.equal(await (await ask("truncated")).finishReason, "length");
  });

  test(`${form}: citations`, async () => {
    const sources = await (await ask("cited")).sources;
    assert.deepEqual(sources.map((source) => source.url), [`${common.SOURCE}Oslo`, `${common.SOURCE}Rome`]);
  });

  test(`${form}: a failure after output`, () => assert.rejects(ask("broken"), /The model broke/));
}
