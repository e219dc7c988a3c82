// An application of 2023, on version 3 of the SDK. A rule moves it to a reasoning model.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Configuration, OpenAIApi } from "openai-3";
import { apiKey, baseURL, collect, messages } from "./common.js";

const openai = new OpenAIApi(new Configuration({ apiKey, basePath: baseURL }));
const request = { model: "gpt-3.5-turbo", messages, temperature: 0.2, max_tokens: 256 };

test("an answer", async () => {
  const { data } = await openai.createChatCompletion(request);
  assert.equal(data.choices[0].message.content, " one two six ten");
  assert.equal(data.choices[0].finish_reason, "stop");
});

test("a limit still cuts the text", async () => {
  const { data } = await openai.createChatCompletion({ ...request, max_tokens: 2 });
  assert.equal(data.choices[0].message.content, " one two");
  assert.equal(data.choices[0].finish_reason, "length");
});

test("a stream, read line by line as such applications did", async () => {
  const reply = await openai.createChatCompletion({ ...request, stream: true }, { responseType: "stream" });
  const lines = (await collect(reply.data)).join("").split("\n").filter(Boolean);
  assert.equal(lines.pop(), "data: [DONE]");
  const chunks = lines.map((line) => JSON.parse(line.replace(/^data: /, "")));
  assert.equal(chunks.map((chunk) => chunk.choices[0].delta.content ?? "").join(""), " one two six ten");
});
