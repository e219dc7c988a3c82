import sys

from pydantic import BaseModel
from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool

task, model, prompt = sys.argv[1:]
chat = OpenAIModel(model)
messages = [{"role": "user", "content": prompt}]


class Person(BaseModel):
    name: str
    age: int


@tool
def weather(city: str) -> str:
    """The weather in a city.

    Args:
        city: The city's name.
    """
    return f"sunny in {city}"


match task:
    case "text":
        print(chat.generate(messages).content)
    case "stream":
        print("".join(delta.content or "" for delta in chat.generate_stream(messages)))
    case "tools" | "streamed-tools":
        agent = ToolCallingAgent(
            [weather], chat, stream_outputs=task == "streamed-tools", verbosity_level=LogLevel.OFF
        )
        print(agent.run(prompt))
    case "structured":
        schema = {"name": "person", "schema": Person.model_json_schema()}
        response_format = {"type": "json_schema", "json_schema": schema}
        reply = chat.generate(messages, response_format=response_format)
        person = Person.model_validate_json(reply.content)
        print(person.name, person.age)
