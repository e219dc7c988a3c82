"""Every client library does the same tasks through the proxy. tests/sdk/README.md lists them."""

import json
import re

from harness import Case
from support.agent import call_id, secrets_in
from support.bodies import call_item, events, reasoning_item, response, text_item
from support.sdks import Program, java, native, node, python
from support.tap import Tap
from support.waiting import wait_for

TEXT = "Héllo 🌍 there"
PERSON = {"name": "Ada", "age": 36}
CITIES_BY_TURN = [["Oslo"], ["Rome", "Lima"], ["Pune"]]
# The tools through which DSPy, pydantic-ai and smolagents take an answer.
ANSWER_TOOLS = {"submit", "final_result", "final_answer"}
# An upstream event becomes at most two chunks, so at least two of these are heartbeats.
CHUNKS_IN_A_SILENCE = 4


def answer_tool(request):
    return next((t for t in request.get("tools", []) if t["name"] in ANSWER_TOOLS), None)


def saying(text, request):
    """The output item that gives `text` as the answer, in the form that the request asks for."""
    if tool := answer_tool(request):
        return call_item(tool["name"], json.dumps({"answer": text}), call_id("answer"))
    return text_item(f"<answer>{text}</answer>" if "<answer>" in json.dumps(request) else text)


def greeter(request):
    return response(reasoning_item("greeting"), saying(TEXT, request))


def biographer(request):
    tool = answer_tool(request)
    schema = tool["parameters"] if tool else request["text"]["format"]["schema"]
    assert set(schema["properties"]) == set(PERSON), schema
    person = json.dumps(PERSON)
    return response(call_item(tool["name"], person) if tool else person)


def forecaster(request):
    """Reasons, and then asks for the weather in the first cities that have no result yet."""
    name = next(tool["name"] for tool in request["tools"] if tool["name"].lower() == "weather")
    for turn, cities in enumerate(CITIES_BY_TURN):
        if not all(f"sunny in {city}" in json.dumps(request["input"]) for city in cities):
            remark = [text_item("Looking.", phase="commentary")] if turn == 1 else []
            calls = [call_item(name, json.dumps({"city": c}), call_id(c)) for c in cities]
            return response(reasoning_item(f"reasoning {turn}"), *remark, *calls)
    return response(saying(TEXT, request))


def failing(code, message, *output):
    return lambda _: response(*output, status="failed", error={"code": code, "message": message})


BREAKING = failing("server_error", "The model broke", "So far")


class Contract:
    program: Program
    bad_request: str  # a pattern for the client's own error for status 400
    returns_calls = True  # whether its history has tool calls, by which their reasoning is found

    def setUp(self):
        self.program.require()
        super().setUp()

    def run_task(self, task, model, silences=False):
        """Runs the client against `model`, a function from a request to a response."""
        proxy = self.start(*["--heartbeat", "5ms"] * silences)
        self.tap = Tap(proxy.port)
        self.addCleanup(self.tap.stop)
        send = self.send_slowly if silences else lambda call, whole: call.answer(whole)
        self.upstream.default = lambda call: send(call, model(call.json))
        done = self.program.run(self.tap.url, task, "gpt-4o", "Hi")
        self.assertEqual(proxy.metric("requests_total", route="relay"), 0)  # so it spoke Chat
        asked_for_stream = bool(re.search(rb'"stream" ?: ?true', self.tap.requests))
        self.assertEqual(asked_for_stream, task.startswith("stream"), self.details(done))
        return done

    def send_slowly(self, call, whole):
        """Is silent before the headers and before each event, until heartbeats have gone out."""
        self.wait_heartbeats()
        call.begin()
        for event in events(whole, piece=8):
            self.wait_heartbeats()
            call.emit(event)
        call.end()

    def wait_heartbeats(self):
        start = len(self.tap.replies)
        wait_for(
            lambda: self.tap.replies.count(b"data: ", start) >= CHUNKS_IN_A_SILENCE, "heartbeats"
        )

    def assert_prints(self, done, expected):
        self.assertEqual((done.returncode, done.stdout), (0, f"{expected}\n"), self.details(done))

    def assert_fails(self, done, *patterns):
        self.assertNotEqual(done.returncode, 0, self.details(done))
        for pattern in patterns:
            self.assertRegex(done.stderr, pattern)

    def details(self, done):
        return f"\n{done.stdout}{done.stderr}\n{str(self.tap)[:4000]}"

    def assert_reasoning_came_back(self):
        """Each request had the reasoning of all the turns before it."""
        turns = [f"reasoning {turn}" for turn in range(len(CITIES_BY_TURN))]
        expected = [turns[:count] if self.returns_calls else [] for count in range(len(turns) + 1)]
        self.assertEqual(list(map(secrets_in, self.upstream.requests)), expected)

    def test_text(self):
        self.assert_prints(self.run_task("text", greeter), TEXT)
        self.assertEqual(len(self.upstream.requests), 1)

    def test_a_stream_with_silences(self):
        self.assert_prints(self.run_task("stream", greeter, silences=True), TEXT)
        self.assertEqual(len(self.upstream.requests), 1)

    def test_a_tool_loop(self):
        self.assert_prints(self.run_task("tools", forecaster), TEXT)
        self.assert_reasoning_came_back()

    def test_a_streamed_tool_loop_with_silences(self):
        done = self.run_task("streamed-tools", forecaster, silences=True)
        # Some clients show the earlier turns too, as they arrive.
        self.assertTrue(done.stdout.endswith(f"{TEXT}\n"), self.details(done))
        self.assert_reasoning_came_back()

    def test_structured_output(self):
        self.assert_prints(self.run_task("structured", biographer), "Ada 36")
        self.assertEqual(len(self.upstream.requests), 1)

    def test_an_error(self):
        done = self.run_task("text", failing("invalid_prompt", "The prompt is odd"))
        self.assert_fails(done, self.bad_request, "The prompt is odd")

    def test_an_error_in_the_middle_of_a_stream(self):
        self.assert_fails(self.run_task("stream", BREAKING, silences=True), "The model broke")


class OpenAiPython(Contract, Case):
    program = python("openai_client.py")
    bad_request = "openai.BadRequestError"


class OpenAiPython028(Contract, Case):
    program = python("openai_0_28_client.py", environment="legacy")
    bad_request = "openai.error.InvalidRequestError"


class LangChainPython(Contract, Case):
    program = python("langchain_client.py")
    bad_request = "openai.BadRequestError"


class PydanticAi(Contract, Case):
    program = python("pydantic_ai_client.py")
    bad_request = "ModelRequestRejectedError: status_code: 400"


class Dspy(Contract, Case):
    program = python("dspy_client.py", "lm15")
    bad_request = "LMInvalidRequestError"


class DspyOnLiteLlm(Contract, Case):
    program = python("dspy_client.py", "litellm")
    bad_request = "litellm.BadRequestError"


class Smolagents(Contract, Case):
    program = python("smolagents_client.py")
    bad_request = "openai.BadRequestError"
    returns_calls = False  # it retells each turn in words of its own


class OpenAiNode(Contract, Case):
    program = node("openai.client.js")
    bad_request = "BadRequestError: 400"


class LangChainJs(Contract, Case):
    program = node("langchain.client.js")
    bad_request = "BadRequestError: 400"


class VercelAiSdk(Contract, Case):
    program = node("vercel.client.js")
    bad_request = "statusCode: 400"


class OpenAiGo(Contract, Case):
    program = native("go/openai-go")
    bad_request = r"\*apierror.Error: 400"


class GoOpenAi(Contract, Case):
    program = native("go/go-openai")
    bad_request = r"\*openai.APIError: error, status code: 400"


class OpenAiJava(Contract, Case):
    program = java("openai-java", "OpenAiClient")
    bad_request = "com.openai.errors.BadRequestException"


class LangChain4j(Contract, Case):
    program = java("langchain4j", "LangChain4jClient")
    bad_request = "dev.langchain4j.exception.InvalidRequestException"


class SpringAi1(Contract, Case):
    program = java("spring-ai-1", "SpringAiClient")
    bad_request = "NonTransientAiException: HTTP 400"

    def test_an_error_in_the_middle_of_a_stream(self):
        """This version ignores Chat's error event, whichever server sends it."""
        self.assert_prints(self.run_task("stream", BREAKING, silences=True), "So far")
        self.assertIn('data: {"error":{"message":"The model broke"', str(self.tap))


class SpringAi2(Contract, Case):
    program = java("spring-ai-2", "SpringAiClient")
    bad_request = "com.openai.errors.BadRequestException"


class AsyncOpenAi(Contract, Case):
    program = native("rust/debug/async-openai-client")
    bad_request = r"ApiError\(.*status_code: 400"
