import sys

import openai
import pydantic

task, model, prompt = sys.argv[1:]
completions = openai.OpenAI().chat.completions
messages = [{"role": "user", "content": prompt}]


class Person(pydantic.BaseModel):
    name: str
    age: int


class City(pydantic.BaseModel):
    city: str


def ask(**more):
    if task == "streamed-tools":
        with completions.stream(model=model, messages=messages, **more) as stream:
            return stream.get_final_completion().choices[0].message
    return completions.parse(model=model, messages=messages, **more).choices[0].message


match task:
    case "text":
        print(completions.create(model=model, messages=messages).choices[0].message.content)
    case "stream":
        chunks = completions.create(model=model, messages=messages, stream=True)
        print("".join(chunk.choices[0].delta.content or "" for chunk in chunks))
    case "tools" | "streamed-tools":
        tools = [openai.pydantic_function_tool(City, name="weather")]
        while (message := ask(tools=tools)).tool_calls:
            messages.append(message)
            for call in message.tool_calls:
                result = f"sunny in {call.function.parsed_arguments.city}"
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        print(message.content)
    case "structured":
        person = ask(response_format=Person).parsed
        print(person.name, person.age)
