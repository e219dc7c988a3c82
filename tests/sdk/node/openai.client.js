import OpenAI from "openai";
import { zodFunction, zodResponseFormat } from "openai/helpers/zod";
import { City, Person, collect, weather } from "./common.js";

const [task, model, prompt] = process.argv.slice(2);
const { completions } = new OpenAI().chat;
const request = { model, messages: [{ role: "user", content: prompt }] };

if (task === "text") {
  console.log((await completions.create(request)).choices[0].message.content);
} else if (task === "stream") {
  const chunks = await collect(await completions.create({ ...request, stream: true }));
  console.log(chunks.map((chunk) => chunk.choices[0].delta.content ?? "").join(""));
} else if (task === "structured") {
  const response_format = zodResponseFormat(Person, "person");
  const { parsed } = (await completions.parse({ ...request, response_format })).choices[0].message;
  console.log(parsed.name, parsed.age);
} else {
  const tools = [zodFunction({ name: "weather", parameters: City, function: weather })];
  const runner = completions.runTools({ ...request, tools, stream: task === "streamed-tools" });
  console.log(await runner.finalContent());
}
