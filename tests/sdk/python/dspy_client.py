"""Takes DSPy's engine as a first argument: its own `lm15`, or `litellm` as in earlier versions."""

import os
import sys

import dspy

engine, task, model, prompt = sys.argv[1:]
url = os.environ["OPENAI_BASE_URL"]
lm = dspy.LM(f"openai/{model}", model_type="chat", engine=engine, api_base=url)
dspy.configure(lm=lm)


def weather(city: str) -> str:
    """The weather in a city."""
    return f"sunny in {city}"


match task:
    case "text":
        print(lm(prompt)[0])
    case "stream":
        listeners = [dspy.streaming.StreamListener("answer")]
        predict = dspy.Predict("question -> answer")
        stream = dspy.streamify(predict, stream_listeners=listeners, async_streaming=False)
        *pieces, _prediction = stream(question=prompt)
        print("".join(piece.chunk for piece in pieces))
    case "tools":
        print(dspy.ReAct("question -> answer", [weather])(question=prompt).answer)
    case "streamed-tools":
        agent = dspy.streamify(dspy.ReAct("question -> answer", [weather]), async_streaming=False)
        *_, prediction = agent(question=prompt)
        print(prediction.answer)
    case "structured":
        dspy.configure(adapter=dspy.JSONAdapter())
        person = dspy.Predict("question -> name: str, age: int")(question=prompt)
        print(person.name, person.age)
