import sys

from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

task, model, prompt = sys.argv[1:]
chat = OpenAIChatModel(model)


class Person(BaseModel):
    name: str
    age: int


def weather(city: str) -> str:
    """The weather in a city."""
    return f"sunny in {city}"


async def ignore_events(_context, events):
    async for _ in events:
        pass


match task:
    case "text":
        print(Agent(chat).run_sync(prompt).output)
    case "stream":
        print("".join(Agent(chat).run_stream_sync(prompt).stream_text(delta=True)))
    case "tools":
        print(Agent(chat, tools=[weather]).run_sync(prompt).output)
    case "streamed-tools":
        agent = Agent(chat, tools=[weather])
        print(agent.run_sync(prompt, event_stream_handler=ignore_events).output)
    case "structured":
        person = Agent(chat, output_type=Person).run_sync(prompt).output
        print(person.name, person.age)
