// In *.test.js, the model's name picks what the upstream in tests/e2e/test_sdks.py does.
import assert from "node:assert/strict";
import { z } from "zod";

export const baseURL = process.env.OPENAI_BASE_URL;
assert.ok(baseURL?.startsWith("http://127.0.0.1:"), "run these through the tests in tests/e2e");

export const apiKey = "test-key";
export const messages = [{ role: "user", content: "Hi" }];
export const Person = z.object({ name: z.string(), age: z.number() });
export const City = z.object({ city: z.string() });
export const weather = ({ city }) => `sunny in ${city}`;

export const TEXT = "Héllo 🌍 there";
export const PERSON = { name: "Ada", age: 36 };
export const REFUSAL = "I cannot help with that.";
export const SOURCE = "https://source.example/";

export async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}
