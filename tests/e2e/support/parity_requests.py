"""Requests such as applications send, by name. Each is sent at temperature 0 with a limit of 12
tokens, unless it says otherwise."""

import json

from support.bodies import user


def system(content):
    return {"role": "system", "content": content}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def talk(*messages, **fields):
    return {"messages": [user(m) if isinstance(m, str) else m for m in messages], **fields}


def object_of(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def schema(value, **fields):
    named = {"name": "answer", "schema": value, **fields}
    return {"response_format": {"type": "json_schema", "json_schema": named}, "max_tokens": 32}


BRIEF = system("Answer in one short sentence.")
CAPITAL = "What is the capital of France?"
CATS = "Tell me about cats."
ESSAY = "Write a long essay about the history of Rome."  # its answer runs to hundreds of tokens
STRING = {"type": "string"}
CITY = object_of(city=STRING)

HISTORIES = {
    "a question": talk(CAPITAL),
    "a system prompt": talk(BRIEF, CAPITAL, max_tokens=32),
    "two system prompts": talk(BRIEF, system("You are a pirate."), CATS),
    "a later system message": talk("Hi", assistant("Hello."), BRIEF, CATS),
    "a developer message": talk({"role": "developer", "content": "Be brief."}, CATS),
    "an empty system prompt": talk(system(""), CATS),
    "only a system prompt": talk(system("Greet the customer.")),
    "several turns": talk(BRIEF, "I am Ada.", assistant("Hello, Ada."), "What is my name?"),
    "few-shot examples": talk(
        *("great", assistant("positive"), "awful", assistant("negative"), "lovely")
    ),
    "a greeting first": talk(BRIEF, assistant("How can I help?"), CAPITAL),
    "two user messages in a row": talk("I like Norway.", "Name a city there."),
    "two assistant messages in a row": talk("Hi", assistant("Hello."), assistant("Yes?"), CATS),
    "an empty assistant message": talk("Hi", assistant(""), CATS),
    "an answer that is begun": talk(CATS, assistant("Cats are very")),
    "a speaker's name": talk(user(CAPITAL) | {"name": "ada"}),
    "an SDK's message with its nulls": talk(
        "Hi",
        assistant("Hello.", refusal=None, audio=None, function_call=None, annotations=[]),
        CATS,
    ),
    "escapes and other scripts": talk('Repeat "héllo"\n\t日本語 🌍 \\'),
    "an answer in another script": talk("日本語で答えて: こんにちは、こんにちは", max_tokens=16),
    "space around the text": talk(system("  Be brief.\n\n"), "\n  Name a colour.  \n"),
    "code": talk("Fix this:\n```python\ndef add(a, b):\n\treturn a - b\n```"),
    "a retrieved document": talk(
        system("Use this:\n" + "".join(f"Room {n} has {n * 3} chairs.\n" for n in range(12))),
        "How many chairs has room 4?",
    ),
}

TEXT_PARTS = {
    "one part": talk(user(parts(CAPITAL))),
    "an empty part": talk(user(parts("", CAPITAL))),
    "a part with a cache mark": talk(
        system([{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]),
        CATS,
    ),
    "two parts": talk(user(parts("Translate to French", "good morning"))),
    "a system prompt in parts": talk(system(parts("Be brief", "Be kind")), CATS),
    "an earlier answer in parts": talk("Hi", assistant(parts("Hello", "Welcome")), CATS),
}

LIMITS = {
    "a limit of 1": talk(ESSAY, max_tokens=1),
    "a limit of 3": talk(ESSAY, max_tokens=3),
    "a limit of 15": talk(ESSAY, max_tokens=15),
    "a limit of 16": talk(ESSAY, max_tokens=16),
    "a limit of 40": talk(ESSAY, max_tokens=40),
    "no limit": talk(BRIEF, CAPITAL, max_tokens=None),
    "a small limit that is not reached": talk(
        *("Say yes.", assistant("Yes"), "Say no.", assistant("No"), "Say yes."), max_tokens=10
    ),
    "the limit's newer name": talk(ESSAY, max_tokens=None, max_completion_tokens=20),
}

STOPS = {
    "stop as a string": talk(ESSAY, stop=" the", max_tokens=100),
    "stop at a line's end": talk("List ten fruits.", stop=["\n"], max_tokens=100),
    "four stops": talk(ESSAY, stop=["###", "Observation:", ",", " of"], max_tokens=100),
    "a stop across tokens": talk(BRIEF, CAPITAL, stop=["ce is"], max_tokens=100),
    "a stop that never comes": talk(ESSAY, stop=["Observation:"]),
    "stop with no limit": talk(ESSAY, stop=[" Rome"], max_tokens=None),
}

FORMATS = {
    "a strict schema": talk(CAPITAL, **schema(CITY, strict=True)),
    "a loose schema": talk(CAPITAL, **schema({"type": "object", "properties": {"city": STRING}})),
    "an enum": talk("I love it!", **schema(object_of(mood={"enum": ["good", "bad"]}), strict=True)),
    "a schema with references": talk(
        CAPITAL, **schema(object_of(at={"$ref": "#/$defs/Place"}) | {"$defs": {"Place": CITY}})
    ),
    "a schema cut by the limit": talk(ESSAY, **schema(object_of(essay=STRING)) | {"max_tokens": 8}),
    "JSON mode": talk(
        "Give France's capital in JSON.", response_format={"type": "json_object"}, max_tokens=32
    ),
    "the text format": talk(CATS, response_format={"type": "text"}),
}

SAMPLING = {
    "a seed": talk(CATS, temperature=1, seed=7),
    "a seed with top_p": talk(CATS, temperature=1.5, top_p=0.5, seed=8),
    "a top_p that leaves one token": talk(CATS, temperature=1, top_p=0.001),
    "a frequency penalty": talk("Say red red red red red.", frequency_penalty=1.5),
    "a presence penalty": talk("Say red red red red red.", presence_penalty=1.5),
    "a logit bias": talk(CATS, logit_bias={"2382": 100}),
    "logprobs": talk(CAPITAL, logprobs=True, max_tokens=4),
    "top logprobs": talk(CAPITAL, logprobs=True, top_logprobs=3, max_tokens=1),
    "a framework's defaults": talk(
        CATS, n=1, top_p=1, frequency_penalty=0, presence_penalty=0, logprobs=False, stop=None
    ),
    "a user and metadata": talk(CATS, user="ada", metadata={"team": "search"}, store=False),
    "no reasoning": talk(CATS, reasoning_effort="none"),
    "reasoning from a model that has none": talk(CATS, reasoning_effort="low"),
}

SERVERS_OWN_FIELDS = {
    "top_k and min_p": talk(CATS, top_k=1, min_p=0.1),
    "a repeat penalty": talk(CATS, repeat_penalty=3),
    "a grammar": talk("Is it day?", grammar='root ::= "yes" | "no"'),
    "keep_alive and options": talk(CATS, keep_alive="5m", options={"top_k": 1}),
}

STANDARD = HISTORIES | TEXT_PARTS | LIMITS | STOPS | FORMATS | SAMPLING
PLAIN = STANDARD | SERVERS_OWN_FIELDS

# The histories that Responses cannot spell so that a chat template gives the same prompt.
NEEDING_CHAT = {
    "two assistant messages in a row",
    "an empty assistant message",
    "an answer that is begun",
    "a speaker's name",
    "an earlier answer in parts",
}
TOOLS_NEEDING_CHAT = {"a tool result in parts", "a tool result without an id"}


def tool(name, parameters=CITY, **fields):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **fields}}


def call(city, name="weather"):
    function = {"name": name, "arguments": json.dumps({"city": city})}
    return {"id": f"call_{name}_{city}", "type": "function", "function": function}


def result(city, content="Sunny", name="weather"):
    return {"role": "tool", "tool_call_id": f"call_{name}_{city}", "content": content}


def tool_turn(city, said=None, content="Sunny", **fields):
    asked = assistant(said, tool_calls=[call(city)], **fields)
    return f"Weather in {city}?", asked, result(city, content)


def thought(text):
    """Earlier thinking, as llama.cpp and as Ollama name it."""
    return {"reasoning_content": text, "reasoning": text}


def with_tools(*messages, **fields):
    return talk(*messages, **{"tools": [tool("weather")], **fields})


# The model was not trained to call tools, but it copies these examples.
EXAMPLES = (*tool_turn("Paris"), *tool_turn("Rome"), "Weather in Oslo?")
EXAMPLES_WITH_TEXT = (*tool_turn("Paris", "Checking."), *tool_turn("Rome", "Checking."))
TWO_TOOLS = [tool("weather"), tool("time")]

TOOLS = {
    "a call": with_tools(*EXAMPLES, max_tokens=48),
    "text and then a call": with_tools(*EXAMPLES_WITH_TEXT, "Weather in Oslo?", max_tokens=48),
    "a call cut by the limit": with_tools(*EXAMPLES, max_tokens=16),
    "a required call": with_tools(*EXAMPLES, tool_choice="required", max_tokens=48),
    "one call at most": with_tools(*EXAMPLES, parallel_tool_calls=False, max_tokens=48),
    "no call allowed": with_tools(*EXAMPLES, tool_choice="none"),
    "a tool that is not needed": with_tools(CAPITAL, tool_choice="auto"),
    "a strict tool": with_tools(CAPITAL, tools=[tool("map", description="A map", strict=True)]),
    "a tool without parameters": with_tools(
        CAPITAL, tools=[{"type": "function", "function": {"name": "now"}}]
    ),
    "a tool result": with_tools(*tool_turn("Oslo")),
    "a tool result in parts": with_tools(*tool_turn("Oslo", content=parts("Sunny", "Cold"))),
    "a tool result without an id": with_tools(
        *tool_turn("Oslo")[:2], {"role": "tool", "content": "Sunny"}
    ),
    "an empty tool result": with_tools(*tool_turn("Oslo", content="")),
    "two calls and their results": with_tools(
        "Weather and time in Oslo?",
        assistant("", tool_calls=[call("Oslo"), call("Oslo", "time")]),
        result("Oslo"),
        result("Oslo", "Noon", "time"),
        tools=TWO_TOOLS,
    ),
    "calls in a history without tools": talk(*tool_turn("Oslo"), "Thanks."),
}

THINKING = {
    "thinking unasked": talk(CAPITAL, max_tokens=24),
    "thinking at an effort": talk(CAPITAL, reasoning_effort="low", max_tokens=24),
    "thinking cut by the limit": talk(CAPITAL, max_tokens=4),
    "an effort of none": talk(CAPITAL, reasoning_effort="none", max_tokens=16),
    "thinking and a stop": talk(CAPITAL, stop=["Paris"], max_tokens=100),
    "thinking sent back": talk("Hi", assistant("Hello", **thought("A greeting")), CATS),
    "thinking sent back with a call": talk(
        *tool_turn("Oslo", **thought("I need the tool")), tools=[tool("weather")], max_tokens=16
    ),
}


def for_agent(no_thinking):
    """`no_thinking` has the fields that turn the server's thinking off."""
    unthinking = TOOLS | {"thinking turned off": talk(CAPITAL)}
    return {name: fields | no_thinking for name, fields in unthinking.items()} | THINKING
