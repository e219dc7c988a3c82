"""Usage: langchain_agent.py MIDDLEWARE [stream]. Runs a LangChain agent to its end."""

import itertools
import sys

from langchain.agents import create_agent
from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    SummarizationMiddleware,
    dynamic_prompt,
)
from langchain_openai import ChatOpenAI

minutes = itertools.count()


def weather(city: str) -> str:
    """The weather in a city."""
    return f"Sunny in {city}. " * 50


@dynamic_prompt
def clock(_request):
    return f"It is 10:{next(minutes):02}."


def chat_model(**options):
    return ChatOpenAI(model="m", max_retries=0, use_responses_api=False, **options)


MIDDLEWARE = {
    "clock": clock,
    "editing": ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=100, keep=1)]),
    "summaries": SummarizationMiddleware(
        chat_model(), trigger=("messages", 7), keep=("messages", 4)
    ),
}

model = chat_model(streaming=sys.argv[2:] == ["stream"])
agent = create_agent(model, [weather], middleware=[MIDDLEWARE[sys.argv[1]]])
result = agent.invoke({"messages": [{"role": "user", "content": "How is the weather?"}]})
assert result["messages"][-1].content == "Done."
