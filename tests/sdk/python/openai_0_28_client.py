import json
import os
import sys

import openai

task, model, prompt = sys.argv[1:]
openai.api_base = os.environ["OPENAI_BASE_URL"]
messages = [{"role": "user", "content": prompt}]


def create(**more):
    return openai.ChatCompletion.create(model=model, messages=messages, **more)


def object_schema(**types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


def ask(**more):
    if task != "streamed-tools":
        return create(**more).choices[0].message
    message = {"role": "assistant", "content": "", "tool_calls": []}
    for chunk in create(stream=True, **more):
        delta = chunk.choices[0].delta
        message["content"] += delta.get("content") or ""
        for call in delta.get("tool_calls", []):
            if call.index == len(message["tool_calls"]):
                message["tool_calls"].append(call.to_dict_recursive())
            else:
                function = message["tool_calls"][call.index]["function"]
                function["arguments"] += call.function.arguments
    return message


match task:
    case "text":
        print(ask().content)
    case "stream":
        deltas = (chunk.choices[0].delta for chunk in create(stream=True))
        print("".join(delta.get("content", "") for delta in deltas))
    case "tools" | "streamed-tools":
        weather = {"name": "weather", "parameters": object_schema(city="string")}
        while (message := ask(tools=[{"type": "function", "function": weather}])).get("tool_calls"):
            messages.append(message)
            for call in message["tool_calls"]:
                result = f"sunny in {json.loads(call['function']['arguments'])['city']}"
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        print(message["content"])
    case "structured":
        schema = {"name": "person", "schema": object_schema(name="string", age="integer")}
        message = ask(response_format={"type": "json_schema", "json_schema": schema})
        person = json.loads(message.content)
        print(person["name"], person["age"])
