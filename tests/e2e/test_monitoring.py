"""The dashboard, the alert rules and the documented queries, against a real Prometheus."""

import contextlib
import json
import math
import re
import shutil
import subprocess
import time
import unittest
import urllib.parse
import urllib.request
from pathlib import Path

from harness import Case
from support.bodies import (
    WEATHER_TOOL,
    call_item,
    chat_completion,
    error_body,
    reasoning_item,
    refusal_item,
    response,
    usage,
    user,
)
from support.upstream import rejecting
from support.waiting import PATIENCE, wait_for

ALERTS = Path("config/monitoring/alerts.yaml").resolve()
DASHBOARD = json.loads(Path("config/monitoring/dashboard.json").read_text())
RULES = "[model good]\nrename = good-2\nchat = 50%\n[model bad]\nrename = bad-2\nchat = 50%\n"
RULES += "[model agent]\nchat = none\n[model *]\nchat = all\n"
SAMPLES = ["fails", "is cut", "is refused", "is rejected"]


def answer(call):
    """Every model answers alike, except for bad-2, which does what the prompt says."""
    sample = next((each for each in SAMPLES if each.encode() in call.body), None)
    if call.json["model"] == "gone":
        call.send(error_body("Shut down", "model_not_found"), 404)
    elif call.path.endswith("/chat/completions") and b"has no usage" in call.body:
        call.send(chat_completion() | {"usage": None})
    elif call.path.endswith("/chat/completions"):
        call.send(chat_completion())
    elif "tools" in call.json:
        call.answer(response(reasoning_item("sealed"), call_item()))
    elif call.json["model"] != "bad-2":
        call.answer(response("Hello"))
    elif sample == "fails":
        call.send(error_body("Broken", "server_error"), 500)
    elif sample == "is cut":
        call.answer(response("Hel", incomplete="max_output_tokens", usage=usage(11, 900)))
    elif sample == "is refused":
        call.answer(response(refusal_item("No")))
    else:
        call.send(error_body("Not here", "invalid_value", param="input"), 400)


class Prometheus:
    """A server that scrapes one proxy and evaluates the shipped rules."""

    def __init__(self, folder, proxy):
        target = {"job_name": "proxy", "static_configs": [{"targets": [f"127.0.0.1:{proxy.port}"]}]}
        intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config = {"global": intervals, "rule_files": [str(ALERTS)], "scrape_configs": [target]}
        (folder / "prometheus.yaml").write_text(json.dumps(config))
        self.log = folder / "prometheus.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data"]
                + ["--web.listen-address=127.0.0.1:0"],
                cwd=folder,
                stderr=log,
            )

    def stop(self):
        self.process.kill()
        self.process.wait()

    def get(self, path, **parameters):
        wait_for(lambda: "ready to receive" in self.log.read_text(), "Prometheus to start")
        address = re.search(r'"Listening on" address=(\S+)', self.log.read_text())[1]
        url = f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, timeout=PATIENCE) as reply:
            return json.load(reply)["data"]

    def query(self, expression):
        """The labels of each series that has a number."""
        found = self.get("query", query=expression)["result"]
        return [each["metric"] for each in found if math.isfinite(float(each["value"][1]))]

    def values(self, expression):
        return [float(each["value"][1]) for each in self.get("query", query=expression)["result"]]

    def wait_for_scrape(self):
        now = time.time()
        wait_for(lambda: self.query(f"timestamp(up) > {now} and up == 1"), "a scrape")


@unittest.skipUnless(shutil.which("prometheus"), "Prometheus is not installed")
class Monitoring(Case):
    def send_traffic(self, proxy):
        for number in range(120):
            for model in "good", "bad":
                proxy.chat(f"{number} {SAMPLES[number % 4]}", model=model, seed=1)
            proxy.chat(model="gone")
        turn = proxy.chat(model="agent", tools=[WEATHER_TOOL]).json["choices"][0]["message"]
        result = {"role": "tool", "tool_call_id": turn["tool_calls"][0]["id"], "content": "Rain"}
        proxy.chat(model="agent", messages=[user("Hi"), turn, result], tools=[WEATHER_TOOL])

    def start_both(self):
        self.upstream.default = answer
        proxy = self.start(config=RULES)
        prometheus = Prometheus(self.folder, proxy)
        self.addCleanup(prometheus.stop)
        return proxy, prometheus

    def watch_a_canary(self):
        proxy, prometheus = self.start_both()
        self.send_traffic(proxy)
        prometheus.wait_for_scrape()  # a rate needs a sample before the traffic and one after it
        self.send_traffic(proxy)
        self.write("config.ini", "a mistake")
        proxy.reload()
        prometheus.wait_for_scrape()
        return prometheus

    def check_dashboard(self, prometheus):
        selector, label = re.fullmatch(
            r"label_values\((.*), (\w+)\)", DASHBOARD["templating"]["list"][1]["query"]
        ).groups()
        models = prometheus.get(f"label/{label}/values", **{"match[]": selector})
        self.assertLessEqual({"good", "bad"}, set(models))
        for target in (target for panel in DASHBOARD["panels"] for target in panel["targets"]):
            with self.subTest(target["expr"]):
                query = target["expr"].replace("$model", "bad").replace("$__rate_interval", "15m")
                series = prometheus.query(query)
                self.assertTrue(series)
                legend = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
                self.assertEqual({name for labels in series for name in labels}, legend)
                if "side" in legend and "code" not in legend:  # only the new side has errors
                    sides = {(labels["side"], labels["upstream_model"]) for labels in series}
                    self.assertEqual(sides, {("old", "bad"), ("new", "bad-2")})

    def check_documented_queries(self, prometheus):
        table = Path("docs/observability.md").read_text().partition("| Question | PromQL |")[2]
        queries = re.findall(r"\? \| `(.*)` \|", table)
        self.assertTrue(queries)
        self.assertEqual([query for query in queries if not prometheus.query(query)], [])

    def check_rules(self, prometheus):
        def raised():
            alerts = (each["labels"] for each in prometheus.get("alerts")["alerts"])
            found = {
                (a["alertname"].removeprefix("Chat2Responses"), a.get("model")) for a in alerts
            }
            return {each for each in found if each[0] != "NewSideSlower"}  # depends on the machine

        names = ["FailsMore", "CutShort", "RefusesMore", "UsesMoreTokens"]
        expected = {(f"NewSide{name}", "bad") for name in names}
        expected |= {("StillNeedsChat", "bad"), ("ReloadFailed", None)}
        expected |= {("RequestsFail", "bad"), ("RequestsFail", "other")}
        with contextlib.suppress(AssertionError):  # the comparison below says more
            wait_for(lambda: raised() == expected)
        self.assertEqual(raised(), expected)
        for rule in prometheus.get("rules")["groups"][0]["rules"]:
            self.assertEqual(rule["health"], "ok", rule)
            if rule["type"] == "recording":
                self.assertEqual(len(prometheus.query(rule["name"] + '{model=~"good|bad"}')), 4)
            else:
                for name in re.findall(r"model_side:[\w:]+", rule["query"]):
                    self.assertTrue(prometheus.query(name), name)
                self.assertNotIn("error expanding", json.dumps(rule["alerts"]))

    def test_every_query_shows_a_real_canary(self):
        prometheus = self.watch_a_canary()
        self.check_dashboard(prometheus)
        self.check_documented_queries(prometheus)
        self.check_rules(prometheus)

    def test_the_guides_query_is_zero_until_a_single_request_needs_chat(self):
        [query] = re.findall(r"`(sum\(increase.*?)`", Path("docs/migrating.md").read_text())
        proxy, prometheus = self.start_both()
        for _ in range(2):
            self.assertEqual(proxy.chat(model="unmoved").status, 200)
            prometheus.wait_for_scrape()
        self.assertEqual(prometheus.values(query), [0])
        self.upstream.script(rejecting(error_body("Not here", "invalid_value", param="input")))
        self.assertEqual(proxy.chat(model="agent").status, 200)
        proxy.wait_metric("needed_chat_total", 1)
        prometheus.wait_for_scrape()
        self.assertGreaterEqual(prometheus.values(query)[0], 1)

    def test_replies_without_usage_do_not_lower_the_mean(self):
        [panel] = [each for each in DASHBOARD["panels"] if each["title"] == "Tokens per reply"]
        query = panel["targets"][0]["expr"].replace("$model", "unmoved")
        proxy, prometheus = self.start_both()
        for rounds in 1, 2:
            for text in "has no usage", "has usage":
                reported = proxy.chat(text, model="unmoved").json["usage"]
            proxy.wait_metric("requests_total", 2 * rounds, model="unmoved")
            prometheus.wait_for_scrape()
        query = f"{query} and on (kind) chat2responses_tokens_total{{kind='completion'}}"
        [mean] = prometheus.values(query.replace("$__rate_interval", "15m"))
        self.assertAlmostEqual(mean, reported["completion_tokens"])

    def test_each_alert_fires_when_it_should_and_only_then(self):
        cases = Path("tests/e2e/alerts_test.yaml")
        done = subprocess.run(["promtool", "test", "rules", cases], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        tested = set(re.findall(r'alertname="(\w+)"', cases.read_text()))
        self.assertEqual(tested, set(re.findall(r"alert: (\w+)", ALERTS.read_text())))
