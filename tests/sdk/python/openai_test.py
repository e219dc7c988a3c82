"""The official Python SDK. The model's name picks what the upstream in test_sdks.py does."""

import unittest

import openai
import pydantic

HELLO = [{"role": "user", "content": "Hi"}]
client = openai.OpenAI(max_retries=0)
completions = client.chat.completions


class Person(pydantic.BaseModel):
    name: str
    age: int


class Create(unittest.TestCase):
    def test_a_reply_fits_the_sdks_own_types(self):
        raw = completions.with_raw_response.create(model="text", messages=HELLO)
        completion = openai.types.chat.ChatCompletion.model_validate_json(raw.text, strict=True)
        self.assertEqual(completion.choices[0].message.content, "Héllo 🌍 there")

    def test_chunks_fit_them_too(self):
        chunks = list(completions.create(model="text", messages=HELLO, stream=True))
        for chunk in chunks:
            type(chunk).model_validate_json(chunk.to_json(), strict=True)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        self.assertEqual(text, "Héllo 🌍 there")

    def test_a_stream_that_is_cut_is_not_a_silent_success(self):
        stream = completions.create(model="cut", messages=HELLO, stream=True)
        self.assertRaises(openai.APIError, list, stream)


class Parse(unittest.TestCase):
    def ask(self, model, **more):
        return completions.parse(model=model, messages=HELLO, **more)

    def message(self, *arguments, **more):
        return self.ask(*arguments, **more).choices[0].message

    def test_n_stop_and_usage(self):
        completion = self.ask("text", n=2, stop=" there")
        self.assertEqual([each.message.content for each in completion.choices], ["Héllo 🌍"] * 2)
        self.assertEqual(completion.usage.total_tokens, 36)

    def test_structured_output(self):
        parsed = self.message("person", response_format=Person).parsed
        self.assertEqual(parsed, Person(name="Ada", age=36))

    def test_a_refusal(self):
        message = self.message("refusal", response_format=Person)
        self.assertEqual((message.refusal, message.parsed), ("I cannot help with that.", None))

    def test_truncation(self):
        with self.assertRaises(openai.LengthFinishReasonError):
            self.ask("truncated", response_format=Person)

    def test_citations(self):
        message = self.message("cited", web_search_options={})
        citations = [each.url_citation for each in message.annotations]
        cited = [message.content[each.start_index : each.end_index] for each in citations]
        self.assertEqual(cited, ["Oslo", "Rome"])

    def test_a_rate_limit_inside_a_200(self):
        self.assertRaises(openai.RateLimitError, self.ask, "limited")

    def test_a_failure_after_output(self):
        self.assertRaisesRegex(openai.APIError, "The model broke", self.ask, "broken")


class Stream(Parse):
    def ask(self, model, **more):
        more["stream_options"] = {"include_usage": True}
        with completions.stream(model=model, messages=HELLO, **more) as stream:
            return stream.get_final_completion()


if __name__ == "__main__":
    unittest.main()
