import { openai } from "@ai-sdk/openai";
import { Output, generateText, stepCountIs, streamText, tool } from "ai";
import { City, Person, collect, weather } from "./common.js";

const [task, model, prompt] = process.argv.slice(2);

async function ask(more) {
  const request = { model: openai.chat(model), prompt, ...more };
  if (!task.startsWith("stream")) return generateText(request);
  const result = streamText(request);
  const failure = (await collect(result.fullStream)).find((part) => part.type === "error");
  if (failure) throw failure.error;
  return result;
}

if (task === "text" || task === "stream") {
  console.log(await (await ask()).text);
} else if (task === "structured") {
  const { output } = await ask({ output: Output.object({ schema: Person }) });
  console.log(output.name, output.age);
} else {
  const tools = { weather: tool({ inputSchema: City, execute: weather }) };
  console.log(await (await ask({ tools, stopWhen: stepCountIs(9) })).text);
}
