"""Real clients, unchanged: the programs in tests/sdk run through the proxy."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import Case
from support.bodies import (
    call_item,
    error_body,
    opening,
    reasoning_item,
    refusal_item,
    response,
    text_item,
)

SDK = Path(__file__).resolve().parents[1] / "sdk"
MIN_NODE = 20
CITIES_BY_STEP = [["Oslo"], ["Rome", "Lima"], ["Pune"]]


def citing(before, word):
    span = {"start_index": len(before), "end_index": len(before + word)}
    citation = {
        "type": "url_citation",
        "url": f"https://source.example/{word}",
        "title": word,
        **span,
    }
    return text_item(f"{before}{word}.", [citation], id=f"msg_{word}")


def agent(request):
    """Calls tools for three steps, then tells what reasoning and results it was sent."""
    seen = [item.get("encrypted_content") or item.get("output") for item in request["input"]]
    results = sum(item["type"] == "function_call_output" for item in request["input"])
    for step, cities in enumerate(CITIES_BY_STEP):
        if results == 0:
            calls = [call_item(arguments=f'{{"city":"{c}"}}', call_id=f"call_{c}") for c in cities]
            remark = [text_item("Looking.", phase="commentary")] if step == 1 else []
            return response(reasoning_item(f"reasoning {step}"), *remark, *calls)
        results -= len(cities)
    return response("; ".join(filter(None, seen)))


def person(request):
    assert set(request["text"]["format"]["schema"]["properties"]) == {"name", "age"}
    return response('{"name":"Ada","age":36}')


MODELS = {
    "text": response("Héllo 🌍 there"),
    "person": person,
    "agent": agent,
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


class Clients(Case):
    def run_client(self, proxy, *command):
        env = {"PATH": os.environ["PATH"], "C2R_TEST_BASE_URL": proxy.url}
        done = subprocess.run(
            command, cwd=SDK, env=env, capture_output=True, text=True, timeout=300
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(proxy.metric("requests_total", route="relay"), 0)  # so it spoke Chat

    def run_suite(self, *command):
        self.upstream.default = by_model
        proxy = self.start()
        self.run_client(proxy, *command)
        self.assertGreater(proxy.metric("carry_over_total", result="hit"), 0)

    def node(self):
        if not (shutil.which("node") and shutil.which("npm")):
            self.skipTest("Node.js and npm are not installed")
        version = subprocess.check_output(["node", "-p", "process.versions.node"], text=True)
        if int(version.split(".")[0]) < MIN_NODE:
            self.skipTest(f"the JavaScript SDKs need Node.js {MIN_NODE}, not {version.strip()}")
        self.install_packages()
        return "node"

    def install_packages(self):
        with open(SDK / "package-lock.json") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # other builds' tests share the folder
            installed = SDK / "node_modules" / ".package-lock.json"
            if installed.exists() and installed.stat().st_mtime >= os.stat(lock.name).st_mtime:
                return
            command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--fetch-retries=0"]
            done = subprocess.run(command, cwd=SDK, capture_output=True, text=True)
        if done.returncode and re.search("network|ECONN|ENOTFOUND|EAI_AGAIN", done.stderr):
            self.skipTest("npm could not reach its registry")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_official_node_sdk(self):
        self.run_suite(self.node(), "openai.test.js")

    def test_langchain(self):
        self.run_suite(self.node(), "langchain.test.js")

    def test_the_vercel_ai_sdk(self):
        self.run_suite(self.node(), "vercel.test.js")

    def test_an_application_on_version_3_moves_to_a_reasoning_model(self):
        self.upstream.default = strict_reasoner
        proxy = self.start(config="[model gpt-3.5-turbo]\nrename = gpt-5")
        self.run_client(proxy, self.node(), "legacy.test.js")
        self.assertEqual(len(self.upstream.requests), 4)  # only the first request was rejected

    def test_the_official_python_sdk(self):
        if not (python := os.environ.get("C2R_TEST_OPENAI_PYTHON")):
            self.skipTest("C2R_TEST_OPENAI_PYTHON does not name a Python that has openai")
        self.run_suite(os.path.abspath(shutil.which(python) or python), "openai_test.py")
