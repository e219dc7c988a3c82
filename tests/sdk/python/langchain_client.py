import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

task, model, prompt = sys.argv[1:]
chat = ChatOpenAI(model=model)


class Person(BaseModel):
    name: str
    age: int


def weather(city: str) -> str:
    """The weather in a city."""
    return f"sunny in {city}"


match task:
    case "text":
        print(chat.invoke(prompt).text)
    case "stream":
        print("".join(chunk.text for chunk in chat.stream(prompt)))
    case "tools" | "streamed-tools":
        chat.streaming = task == "streamed-tools"
        print(create_agent(chat, [weather]).invoke({"messages": [prompt]})["messages"][-1].text)
    case "structured":
        person = chat.with_structured_output(Person).invoke(prompt)
        print(person.name, person.age)
