"""What some clients make of refusals, citations and cut replies, beyond test_clients.py."""

from harness import Case
from support.bodies import error_body, opening, reasoning_item, refusal_item, response, text_item
from support.sdks import node, python


def citing(before, word):
    span = {"start_index": len(before), "end_index": len(before + word)}
    citation = {
        "type": "url_citation",
        "url": f"https://source.example/{word}",
        "title": word,
        **span,
    }
    return text_item(f"{before}{word}.", [citation], id=f"msg_{word}")


def person(request):
    assert set(request["text"]["format"]["schema"]["properties"]) == {"name", "age"}
    return response('{"name":"Ada","age":36}')


MODELS = {
    "text": response("Héllo 🌍 there"),
    "person": person,
    "refusal": response(refusal_item("I cannot help with that.")),
    "truncated": response('{"name":"A', incomplete="max_output_tokens"),
    "cited": response(citing("Café in ", "Oslo"), citing("Crème in ", "Rome")),
    "limited": response(status="failed", error={"code": "rate_limit_exceeded", "message": "Slow"}),
    "broken": response(
        "So far", status="failed", error={"code": "server_error", "message": "The model broke"}
    ),
}


def by_model(call):
    if call.json["model"] == "cut":
        call.stream(*opening("So far"))
    else:
        model = MODELS[call.json["model"]]
        call.answer(model(call.json) if callable(model) else model)


def strict_reasoner(call):
    """It has no Chat endpoint, takes no sampling field, and thinks for 300 tokens first."""
    if call.path != "/v1/responses" or call.json["model"] != "gpt-5":
        call.send(error_body("Not found"), 404)
    elif "temperature" in call.json:
        call.send(error_body("Unsupported parameter", param="temperature"), 400)
    elif call.json["max_output_tokens"] <= 300:
        call.answer(response(reasoning_item("r"), incomplete="max_output_tokens"))
    else:
        call.answer(response(reasoning_item("r"), text_item(" one two six ten")))


class Suites(Case):
    def run_suite(self, program, upstream=by_model, config=None):
        self.upstream.default = upstream
        proxy = self.start(config=config)
        done = program.run(proxy.url)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertTrue(self.upstream.requests)
        self.assertEqual(proxy.metric("requests_total", route="relay"), 0)  # so it spoke Chat

    def test_the_official_python_sdk(self):
        self.run_suite(python("openai_test.py"))

    def test_the_official_node_sdk(self):
        self.run_suite(node("openai.test.js"))

    def test_langchain(self):
        self.run_suite(node("langchain.test.js"))

    def test_the_vercel_ai_sdk(self):
        self.run_suite(node("vercel.test.js"))

    def test_an_application_on_version_3_moves_to_a_reasoning_model(self):
        rule = "[model gpt-3.5-turbo]\nrename = gpt-5"
        self.run_suite(node("legacy.test.js"), strict_reasoner, rule)
        # Only the first of the three requests is sent again: without `temperature`, and then with
        # room for the reasoning.
        has_room = [call.json["max_output_tokens"] > 300 for call in self.upstream.requests]
        self.assertEqual(has_room, [False, False, True, True, True])
