// The model's name picks what the upstream in ../e2e/test_sdks.py does.
import assert from "node:assert/strict";
import { z } from "zod";

export const baseURL = process.env.C2R_TEST_BASE_URL;
assert.ok(baseURL?.startsWith("http://127.0.0.1:"), "run these through tests/e2e/test_sdks.py");

export const apiKey = "test-key";
export const messages = [{ role: "user", content: "Hi" }];
export const Person = z.object({ name: z.string(), age: z.number() });
export const City = z.object({ city: z.string() });
export const weather = ({ city }) => `sunny in ${city}`;

export const TEXT = "Héllo 🌍 there";
export const PERSON = { name: "Ada", age: 36 };
export const REFUSAL = "I cannot help with that.";
export const SOURCE = "https://source.example/";
// The agent's final answer lists the reasoning and the tool results that came back to it.
export const AGENT_ANSWER =
  "reasoning 0; sunny in Oslo; reasoning 1; sunny in Rome; sunny in Lima; reasoning 2; sunny in Pune";

export async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}
