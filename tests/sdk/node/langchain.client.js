import { tool } from "@langchain/core/tools";
import { ChatOpenAI } from "@langchain/openai";
import { City, Person, collect, weather } from "./common.js";

const [task, model, prompt] = process.argv.slice(2);
const chat = new ChatOpenAI({ model });
const history = [{ role: "user", content: prompt }];

async function ask(runnable) {
  if (!task.startsWith("stream")) return runnable.invoke(history);
  return (await collect(await runnable.stream(history))).reduce((all, more) => all.concat(more));
}

if (task === "text" || task === "stream") {
  console.log((await ask(chat)).text);
} else if (task === "structured") {
  const person = await ask(chat.withStructuredOutput(Person));
  console.log(person.name, person.age);
} else {
  const weatherTool = tool(weather, { name: "weather", schema: City });
  let reply;
  while ((reply = await ask(chat.bindTools([weatherTool]))).tool_calls.length) {
    history.push(reply, ...(await weatherTool.batch(reply.tool_calls)));
  }
  console.log(reply.text);
}
