"""`chat2responses probe` tells the truth about scripted servers."""

import dataclasses
import itertools
import json
import re
import socket
import string
from pathlib import Path

from harness import Case
from support.bodies import (
    call_item,
    chat_completion,
    error_body,
    reasoning_item,
    response,
    text_item,
    usage,
)
from support.program import run
from support.upstream import rejecting

ANSWERS = {
    "letters from a to z": " ".join(string.ascii_lowercase),
    "Count from 1": " ".join(f"{n:03}" for n in range(1, 101)),  # a word for each delta
    "70 times": " ".join(["red"] * 70),
    "data:image/png": "Green and yellow.",
    "kumquat": "It is a kumquat.",
}
LOGPROB = {"token": "H", "logprob": -0.1, "bytes": [72]}


@dataclasses.dataclass
class Server:
    """Both APIs, with a model whose tokens are words. Fields have their Responses names."""

    ignores: tuple = ()
    rejects: tuple = ()
    obeys: bool = True  # whether the model does as prompts ask
    reasons: int = 0  # tokens before each answer
    has_chat: bool = True
    counter: itertools.count = dataclasses.field(default_factory=itertools.count)

    def __call__(self, call):
        if call.path.endswith("/chat/completions"):
            return self.chat(call)
        for field in self.rejects:
            if f'"{field}"' in call.body.decode():
                return call.send(error_body(f"Unsupported parameter: {field}", param=field), 400)
        asked = {key: value for key, value in call.json.items() if key not in self.ignores}
        return call.answer(self.respond(asked))

    def chat(self, call):
        if not self.has_chat or any(field in call.json for field in self.rejects):
            call.send(error_body("Not here."), 404)
        elif "logit_bias" in call.json and "logit_bias" not in self.ignores:
            call.send(chat_completion("g" * 32))
        else:
            call.send(chat_completion('{"mood": "q7"}' if "response_format" in call.json else "Hi"))

    def text(self, asked):
        prompt = json.dumps([asked.get("instructions"), asked["input"]])
        if "text" in asked:
            return '{"mood": "q7"}'
        if self.obeys and "70 times" in prompt and "frequency_penalty" in asked:
            return "red red red red and so on"
        for cue, answer in ANSWERS.items():
            if self.obeys and cue in prompt:
                return answer
        return f"This is my own sentence number {asked.get('temperature', next(self.counter))}."

    def respond(self, asked):
        limit = asked.get("max_output_tokens", 10**6)
        spent = min(self.reasons, limit)
        thought = [reasoning_item("sealed")] if spent else []
        words = self.text(asked).split()
        kept = words[: limit - spent]
        output = [text_item(" ".join(kept))] if kept else []
        if kept and "top_logprobs" in asked:
            output[0]["content"][0]["logprobs"] = [LOGPROB | {"top_logprobs": [LOGPROB]}]
        if kept and isinstance(asked.get("tool_choice"), dict):
            output = [
                call_item(asked["tool_choice"]["name"], '{"shelf":1}', "call_named0123456789")
            ]
        elif kept and self.obeys and re.search(r"Use the tool(?!.*kumquat)", str(asked["input"])):
            output = [call_item("get_fruit", '{"shelf":11}', "call_Xk3aB9qLm27ZpR5t")]
        counts = None if "usage" in self.ignores else usage(9, spent + len(kept), reasoning=spent)
        cut = "max_output_tokens" if kept != words else None
        return response(*thought, *output, usage=counts, incomplete=cut)


USUAL = {
    **dict.fromkeys(["text", "usage", "stream", "stream-usage", "system-message"], "works"),
    **dict.fromkeys(["image", "schema", "json-mode", "named-tool", "tool-call"], "works"),
    **dict.fromkeys(["tool-result", "temperature", "penalties", "logprobs"], "works"),
    **dict.fromkeys(["n", "stop", "small-token-limit"], "emulated"),
    "token-limit": "works",
    "carried-reasoning": "unclear",
    "seed": "ignored",
    "logit-bias": "chat",
}


class ProbeCase(Case):
    def probe(self, *flags, url=None, env=None):
        upstream = url or self.upstream.url
        return run("probe", "--model", "m", "--upstream", upstream, *flags, env=env)

    def verdicts(self, *flags, url=None):
        done = self.probe("--json", *flags, url=url)
        self.report = json.loads(done.stdout)
        self.rows = {row["name"]: row for row in self.report["features"]}
        verdicts = {name: row["verdict"] for name, row in self.rows.items()}
        self.assertEqual(done.returncode, int("fails" in verdicts.values()), done.stderr)
        self.assertEqual(self.report["ok"], done.returncode == 0)
        for row in self.rows.values():
            self.assertTrue(row["remedy"] or row["verdict"] not in ("fails", "ignored", "chat"))
        return verdicts


class Verdicts(ProbeCase):
    def assert_differs(self, server, differences, *flags):
        """`differences` gives, for a verdict, the features that have it in place of the usual."""
        self.upstream = self.new_upstream(server)
        expected = {
            name: verdict for verdict in differences for name in differences[verdict].split()
        }
        self.assertEqual(self.verdicts(*flags), USUAL | expected)

    def test_a_server_that_does_all_that_the_responses_api_can(self):
        self.assert_differs(Server(), {})
        self.assertEqual(len(self.upstream.requests), self.report["requests"] + 1)  # n is 2
        manual = Path("docs/probe.md").read_text()
        self.assertEqual([name for name in USUAL if f"`{name}`" not in manual], [])

    def test_a_server_that_ignores_one_thing(self):
        for field, differences in {
            "usage": {"ignored": "usage stream-usage"},
            "text": {"chat": "schema json-mode"},
            "tool_choice": {"ignored": "named-tool"},
            "frequency_penalty": {"ignored": "penalties"},
            "top_logprobs": {"ignored": "logprobs"},
            "logit_bias": {"ignored": "logit-bias"},
            "max_output_tokens": {"ignored": "token-limit"},
            "temperature": {"unclear": "temperature"},
            "instructions": {"unclear": "system-message"},
        }.items():
            with self.subTest(field):
                self.assert_differs(Server(ignores=(field,)), differences)

    def test_a_server_without_chat_that_rejects_one_thing(self):
        for field, fails, others in [
            ("temperature", "temperature", {}),
            ("top_logprobs", "logprobs", {}),
            ("input_image", "image", {}),
            ("format", "schema json-mode", {}),
            ("tool_choice", "named-tool", {}),
            ("tools", "named-tool tool-call tool-result", {}),
            ("frequency_penalty", "", {"ignored": "penalties"}),
            ("stream", "", {"emulated": "stream"}),
        ]:
            with self.subTest(field):
                server = Server(rejects=(field,), has_chat=False)
                self.assert_differs(server, {"fails": f"{fails} logit-bias", **others})

    def test_a_rejection_that_chat_makes_good(self):
        self.assert_differs(Server(rejects=("input_image",)), {"chat": "image"})
        self.assertRegex(self.rows["image"]["detail"], "rejected.*did not name")

    def test_an_ignored_format_is_given_as_the_reason_for_chat(self):
        self.assert_differs(Server(ignores=("text",)), {"chat": "schema json-mode"})
        self.assertIn("ignored the response format", self.rows["schema"]["detail"])

    def test_an_ignored_format_with_the_chat_endpoint_off(self):
        differences = {"fails": "schema json-mode logit-bias"}
        self.assert_differs(Server(ignores=("text",)), differences, "--chat-endpoint", "off")
        self.assertEqual({call.path for call in self.upstream.requests}, {"/v1/responses"})

    def test_a_model_that_does_not_obey_proves_nothing(self):
        unclear = "system-message image tool-call tool-result penalties token-limit"
        self.assert_differs(Server(obeys=False), {"unclear": unclear})

    def test_a_reasoning_model(self):
        server = Server(reasons=300, rejects=("temperature",))
        differences = {"works": "carried-reasoning", "unclear": "small-token-limit"}
        self.assert_differs(server, differences | {"fails": "temperature"})
        self.assertEqual(sum(b"sealed" in call.body for call in self.upstream.requests), 1)

    def test_reasoning_that_the_server_will_not_take_back(self):
        self.upstream.default = Server(reasons=300, rejects=("encrypted_content",))
        verdicts = self.verdicts()
        self.assertEqual(verdicts["carried-reasoning"], "ignored")
        self.assertEqual(verdicts["tool-result"], "works")

    def test_a_model_that_reasons_past_the_limit_is_not_blamed(self):
        self.upstream.default = Server(reasons=300)
        verdicts = self.verdicts("--max-tokens", "100")
        self.assertEqual([name for name in verdicts if verdicts[name] == "ignored"], ["seed"])
        self.assertEqual((verdicts["text"], verdicts["schema"]), ("unclear", "unclear"))
        self.assertIn("--max-tokens", self.rows["schema"]["remedy"])

    def test_rules_apply_but_for_the_chat_share(self):
        rules = self.write("rules.ini", "[model m]\nrename = new\nchat = all\n")
        self.assert_differs(
            Server(reasons=300, rejects=("temperature",)),
            {
                "works": "carried-reasoning",
                "ignored": "temperature logit-bias",
                "emulated": "token-limit",
            },
            "--config",
            rules,
        )
        self.assertEqual({call.json["model"] for call in self.upstream.requests}, {"new"})
        self.assert_within_bound()

    def assert_within_bound(self):
        names = "max_output_tokens", "max_completion_tokens", "max_tokens"
        limits = [max(call.json.get(n, 0) for n in names) for call in self.upstream.requests]
        self.assertNotIn(0, limits)
        self.assertLessEqual(sum(limits), self.report["max_output_tokens"])

    def test_the_bound_holds_when_formats_are_tried_twice(self):
        self.upstream.default = Server(ignores=("text",))
        self.verdicts("--on-loss", "drop", "--server", "vllm")
        self.assert_within_bound()

    def test_the_limits_newer_name_goes_only_to_a_server_that_asks_for_it(self):
        usual = Server()

        def reasoning_model(call):
            if "max_tokens" not in call.json:
                return usual(call)
            message = "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            return call.send(error_body(message, "unsupported_parameter", "max_tokens"), 400)

        for server, sends_newer_name in (usual, False), (reasoning_model, True):
            self.upstream = self.new_upstream(server)
            self.assertEqual(self.verdicts(), USUAL)
            [*_, on_chat] = (call for call in self.upstream.requests if "messages" in call.json)
            self.assertEqual("max_completion_tokens" in on_chat.json, sends_newer_name)

    def test_no_bound_is_stated_where_a_rule_drops_the_limit(self):
        self.upstream.default = Server()
        for field in "max_tokens", "max_completion_tokens":
            self.verdicts("--config", self.write("rules.ini", f"[model m]\ndrop = {field}\n"))
            self.assertIsNone(self.report["max_output_tokens"])

    def test_skipped_features_are_not_sent(self):
        self.upstream.default = Server(rejects=("input_image",), has_chat=False)
        self.assertEqual(
            set(USUAL) - set(self.verdicts("--skip=image,logit-bias")), {"image", "logit-bias"}
        )
        self.assertTrue(self.report["ok"])
        done = self.probe("--skip=images")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("choose from", done.stderr)


class Stopping(ProbeCase):
    def test_one_message_for_a_bad_key_model_or_url(self):
        for status, body, advice in [
            (401, error_body("Incorrect API key: sk-secret-0123456789."), "Check the key"),
            (404, error_body("No such model.", "model_not_found"), "Check --model"),
            (200, "<html>Welcome</html>", "--upstream"),
            (429, error_body("Pay up.", "insufficient_quota"), "at a limit"),
            (500, error_body("Oops \x1b[2J"), "simplest request"),
        ]:
            with self.subTest(status):
                self.upstream = self.new_upstream(rejecting(body, status))
                done = self.probe(env={"OPENAI_API_KEY": "sk-secret-0123456789"})
                [message] = done.stderr.splitlines()
                self.assertEqual((done.returncode, len(self.upstream.requests)), (2, 1))
                self.assertIn(advice, message)
                self.assertNotRegex(message, "sk-secret|\x1b")
                self.assertIn("37500 output tokens", done.stdout)

    def test_a_server_that_is_not_there(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            done = self.probe("--json", url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        report = json.loads(done.stdout)
        self.assertEqual((done.returncode, report["ok"], report["features"]), (2, False, []))
        self.assertIn("that the server is running", report["stopped"])

    def test_a_rate_limit_is_waited_out_and_never_a_features_failure(self):
        limited = rejecting(error_body("Slow down."), 429, {"retry-after-ms": "1"})
        self.upstream.default = Server()
        self.upstream.script(Server(), limited, limited, limited)
        self.assertEqual(self.verdicts(), USUAL)
        self.upstream.script(Server(), *[limited] * 6)
        done = self.probe()
        self.assertEqual(done.returncode, 2)
        self.assertIn("stopped at stream", done.stderr)


class Output(ProbeCase):
    def test_the_table_keeps_a_servers_words_as_text(self):
        self.upstream.default = Server()
        self.upstream.script(Server(), rejecting(error_body("No\nway \x1b[2J"), 500))
        done = self.probe()
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"\nstream +FAILS +HTTP 500: No\S+way \S+\[2J\.\n +Remedy: ")
        self.assertNotIn("\x1b", done.stdout)

    def test_the_users_key_goes_only_to_the_main_upstream(self):
        other = self.new_upstream(rejecting({}, 401))
        self.upstream.default = rejecting({}, 401)
        rules = self.write("rules.ini", f"[model m]\nupstream = {other.url}\n")
        self.probe(env={"OPENAI_API_KEY": "own"})
        self.probe(env={"OPENAI_API_KEY": "own", "C2R_UPSTREAM_KEY": "held"})
        done = self.probe("--config", rules, env={"OPENAI_API_KEY": "own"})
        sent = [call.headers["Authorization"] for call in self.upstream.requests + other.requests]
        self.assertEqual(sent, ["Bearer own", "Bearer held", None])
        self.assertIn("No key was sent", done.stderr)


def listing(**dates):
    models = [{"id": name, "shutdown_date": date} for name, date in dates.items()]
    return lambda call: call.send({"object": "list", "data": models})


class Shutdown(ProbeCase):
    def setUp(self):
        super().setUp()
        self.upstream.default = Server()
        self.rename = "--config", self.write("rules.ini", "[model m]\nrename = new\n")

    def test_what_the_old_models_date_means_for_a_rollback(self):
        for old, expected in [
            ({"m": "2999-01-14"}, r"shuts down on 2999-01-14.*rollback stops .* on 2999-01-14"),
            ({"m": "2020-01-14"}, r"date was 2020-01-14.*rollback is no longer possible"),
            ({}, r"not among the server's models.*do not count on a rollback"),
            ({"m": None}, r"no shutdown is announced(?!.*rollback)"),
            ({"m": "soon \x1b[2J"}, r"the server gave no shutdown date(?!.*rollback)"),
            ({"m": 5}, r"the server gave no shutdown date(?!.*rollback)"),
        ]:
            with self.subTest(old):
                self.upstream.identify = listing(**old, new="2998-04-01")
                printed = self.probe(*self.rename).stdout
                self.assertRegex(printed, rf"(?s)Old model m at \S+: [a-z ]*{expected}")
                self.assertRegex(printed, r"New model new at \S+: shuts down on 2998-04-01")

    def test_a_model_that_no_rule_renames(self):
        self.assertRegex(self.probe().stdout, r"\nModel m at \S+: the server gave no shutdown date")
        self.upstream.identify = listing(m="2999-01-14")
        self.verdicts()
        dates = self.report["shutdown_date"], self.report["old_shutdown_date"]
        self.assertEqual(dates, ("2999-01-14", None))

    def test_a_deployment_in_the_url_is_the_model_whatever_the_rule_says(self):
        self.upstream.identify = listing(prod="2999-01-14", new="2998-04-01")
        url = self.upstream.url.removesuffix("/v1") + "/openai/deployments/prod"
        rule = f"[model m]\nrename = new\nupstream = {url}\n"
        printed = self.probe("--config", self.write("rules.ini", rule)).stdout
        self.assertIn("Probing m, as the deployment prod, at", printed)
        self.assertRegex(printed, r"New model prod at \S+: shuts down on 2999-01-14")

    def test_the_date_is_given_when_the_model_no_longer_answers(self):
        self.upstream.default = rejecting(error_body("No such model.", "model_not_found"), 404)
        self.upstream.identify = listing(m="2020-01-14")
        done = self.probe()
        self.assertEqual(done.returncode, 2)
        self.assertIn("its shutdown date was 2020-01-14", done.stdout)

    def test_each_side_is_asked_at_its_own_server_with_its_own_key(self):
        old, new = self.new_upstream(), self.new_upstream(Server())
        old.identify = listing(m="2999-01-14", new="2001-01-01")
        new.identify = listing(m="2002-02-02", new="2998-04-01")
        rule = f"""
            [model m]
            rename = new
            upstream = {new.url}
            upstream-key = new-key
            old-upstream = {old.url}
            old-upstream-key = old-key
        """
        self.verdicts("--config", self.write("rules.ini", rule))
        dates = self.report["shutdown_date"], self.report["old_shutdown_date"]
        self.assertEqual(dates, ("2998-04-01", "2999-01-14"))
        keys = [side.identifications[-1].headers["Authorization"] for side in (old, new)]
        self.assertEqual(keys, ["Bearer old-key", "Bearer new-key"])
        self.assertEqual((old.requests, self.upstream.connections), ([], []))
