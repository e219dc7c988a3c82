"""An application on the official SDK. It knows nothing of the proxy."""

from openai import OpenAI

client = OpenAI()
messages = [{"role": "user", "content": "What is the capital of France?"}]
request = {"model": "smollm2", "messages": messages, "temperature": 0, "max_tokens": 12}

print(client.chat.completions.create(**request).choices[0].message.content)
chunks = client.chat.completions.create(**request, stream=True)
print("".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices))
