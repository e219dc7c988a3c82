"""Rules by model, the loss policy, and reloading them."""

from harness import Case
from support.bodies import WEATHER_TOOL, chat_completion, chat_request, response, user
from support.client import CHAT
from support.upstream import Gate

BIAS = {"logit_bias": {"1": 5}}


def either_endpoint(call):
    call.answer(chat_completion() if call.path == CHAT else response("Hello there"))


class RulesCase(Case):
    def setUp(self):
        super().setUp()
        self.upstream.default = either_endpoint

    def route(self, reply):
        """The route that the reply names, which must be the one that the request took."""
        self.assertEqual(reply.status, 200, str(reply))
        taken = "chat" if self.upstream.last.path == CHAT else "responses"
        self.assertEqual(reply.headers["X-Chat2Responses-Route"], taken)
        return taken


class Rules(RulesCase):
    EDITS = """
        [model exempt-*]
        [model *]
        rename = newer
        drop = temperature, logit_bias
        add = {"reasoning_effort": "low", "tools": [{"type": "web_search"}]}
    """

    def test_rename_drop_and_add_are_applied_and_reported(self):
        reply = self.start(config=self.EDITS).chat(temperature=0.5, tools=[WEATHER_TOOL], **BIAS)
        sent = self.upstream.last.json
        self.assertEqual((sent["model"], sent["reasoning"]), ("newer", {"effort": "low"}))
        self.assertEqual([tool["type"] for tool in sent["tools"]], ["function", "web_search"])
        self.assertNotIn("temperature", sent)
        self.assertEqual(reply.changes["temperature"], "dropped")
        self.assertLessEqual({"model", "reasoning_effort", "tools"}, reply.changes.keys())

    def test_the_clients_own_value_beats_an_added_one(self):
        self.start(config=self.EDITS).chat(reasoning_effort="high")
        self.assertEqual(self.upstream.last.json["reasoning"], {"effort": "high"})

    def test_only_the_first_matching_rule_applies(self):
        reply = self.start(config=self.EDITS).chat(model="exempt-1", temperature=0.5)
        self.assertEqual((self.upstream.last.json["temperature"], reply.changes), (0.5, {}))

    def test_the_chat_share_gets_the_applications_own_request(self):
        reply = self.start(config=self.EDITS + "chat = all").chat(temperature=0.5, seed=1)
        self.assertEqual((self.route(reply), reply.json), ("chat", chat_completion()))
        self.assertEqual(self.upstream.last.json, chat_request(seed=1, temperature=0.5))

    def test_a_rule_picks_the_upstream(self):
        other = self.new_upstream(response("From the other"))
        proxy = self.start(config=f"[model local/*]\nupstream = {other.url}")
        self.assertEqual(proxy.chat(model="local/a").text, "From the other")
        self.assertEqual(proxy.chat().text, "Hello there")

    def test_a_percentage_keeps_each_conversation_on_one_side_of_every_replica(self):
        def on_chat(proxy, *later):
            chats = ([user(f"Question {number}"), *later] for number in range(200))
            return {m[0]["content"] for m in chats if self.route(proxy.chat(messages=m)) == "chat"}

        first = on_chat(self.start(config="[model *]\nchat = 50%"))
        self.assertAlmostEqual(len(first), 100, delta=30)
        later = {"role": "assistant", "content": "Yes"}, user("And?")
        self.assertEqual(on_chat(self.start(config="[model *]\nchat = 50%"), *later), first)
        self.assertLess(on_chat(self.start(config="[model *]\nchat = 20%")), first)

    def test_the_share_holds_for_requests_that_all_open_alike(self):
        proxy = self.start(config="[model *]\nchat = 50%")
        example = user("I love it."), {"role": "assistant", "content": "positive"}
        routes = [self.route(proxy.chat(messages=[*example, user(f"No. {n}")])) for n in range(200)]
        self.assertAlmostEqual(routes.count("chat"), 100, delta=30)


class LossPolicy(RulesCase):
    def test_default_drops_hints_and_sends_the_rest_to_chat(self):
        proxy = self.start()
        self.assertEqual(proxy.chat(seed=1).changes, {"seed": "dropped"})
        reply = proxy.chat(**BIAS, seed=1)
        self.assertEqual((self.route(reply), reply.changes["logit_bias"]), ("chat", "chat"))
        self.assertEqual(self.upstream.last.json, chat_request(**BIAS, seed=1))

    def test_one_switch_keeps_all_traffic_off_chat(self):
        proxy = self.start("--chat-endpoint", "off")
        self.assert_error(proxy.chat(**BIAS), 400, param="logit_bias")
        self.assertEqual(self.upstream.requests, [])

    def test_a_last_resort_keeps_the_new_model_and_what_the_rule_adds(self):
        proxy = self.start(config='[model *]\nrename = newer\nadd = {"store": true}')
        reply = proxy.chat(modalities=["audio"], **BIAS)
        sent = chat_request(model="newer", modalities=["audio"], store=True)
        self.assertEqual(self.upstream.last.json, sent | {"reasoning_effort": "none"})
        added = dict.fromkeys(["store", "reasoning_effort"], "added")
        on_chat = dict.fromkeys(["modalities", "route"], "chat")
        self.assertEqual(
            reply.changes, {"model": "renamed", "logit_bias": "dropped", **added, **on_chat}
        )

    def test_there_is_no_last_resort_that_would_lose_what_the_rule_adds(self):
        proxy = self.start(config='[model *]\nadd = {"truncation": "auto"}')
        self.assert_error(proxy.chat(**BIAS), 400, param="logit_bias")
        self.assertEqual(self.upstream.requests, [])

    def test_refuse_refuses_hints_but_still_emulates(self):
        proxy = self.start("--on-loss", "refuse")
        self.assert_error(proxy.chat(seed=1), 400, param="seed")
        self.assertEqual(self.upstream.requests, [])
        self.assertEqual(proxy.chat(stop=" ").text, "Hello")

    def test_drop_leaves_the_field_out_and_says_so(self):
        reply = self.start("--on-loss", "drop").chat(**BIAS)
        self.assertEqual((reply.text, reply.changes), ("Hello there", {"logit_bias": "dropped"}))
        self.assertNotIn("logit_bias", self.upstream.last.json)

    def test_chat_sends_only_lossy_requests_to_the_old_endpoint(self):
        proxy = self.start("--on-loss", "chat")
        for fields in BIAS, {"seed": 1}:
            self.assertEqual(self.route(proxy.chat(**fields)), "chat")
            self.assertEqual(self.upstream.last.json, chat_request(**fields))
        self.assertEqual(self.route(proxy.chat()), "responses")

    def test_a_rule_overrides_the_global_policy(self):
        proxy = self.start("--on-loss", "refuse", config="[model lax]\non-loss = drop")
        self.assertEqual(proxy.chat(model="lax", **BIAS).status, 200)
        self.assert_error(proxy.chat(**BIAS), 400)


class Reload(RulesCase):
    def test_chat_all_takes_everything_back_on_open_connections_too(self):
        proxy = self.start(config="")
        client = proxy.connect()
        self.assertEqual(
            self.route(client.send("POST", CHAT, chat_request()).reply().read()), "responses"
        )
        self.write("config.ini", "[model *]\nchat = all")
        proxy.reload()
        self.assertEqual(self.route(client.send("POST", CHAT, chat_request()).reply()), "chat")
        proxy.wait_metric("config_reloads_total", 1, result="success")

    def test_a_bad_or_missing_file_keeps_the_old_rules(self):
        proxy = self.start(config="[model *]\nchat = all")
        path = self.write("config.ini", "[model *]\nchat = none\nrenam = x")
        proxy.reload()
        self.assertRegex(proxy.log, "config.ini:3: .*rename")
        path.unlink()
        proxy.reload()
        self.assertEqual(self.route(proxy.chat()), "chat")
        proxy.wait_metric("config_reloads_total", 2, result="failure")

    def test_keys_are_rotated_and_an_emptied_file_opens_nothing(self):
        def status(key):
            return proxy.chat(headers={"Authorization": f"Bearer {key}"}).status

        flags = ["--client-keys-file", self.write("clients", "old\n")]
        proxy = self.start(*flags, "--upstream-key-file", self.write("upstream", "first\n"))
        self.write("upstream", "second\r\n")
        for keys in "new\n", "":
            self.write("clients", keys)
            proxy.reload()
            self.assertEqual((status("old"), status("new")), (401, 200))
            self.assertEqual(self.upstream.last.headers["Authorization"], "Bearer second")

    def test_a_running_request_finishes_as_it_began(self):
        self.upstream.script(gate := Gate(first=4))
        proxy = self.start(config="[model *]\nrename = first")
        reply = proxy.begin_chat(stream=True).reply()
        self.write("config.ini", "max-reply = 1\n[model *]\nchat = all")
        proxy.reload()
        gate.open()
        self.assertEqual(reply.text, "Hello there")

    def test_the_log_names_a_change_that_needs_a_restart(self):
        proxy = self.start(config="idle-timeout = 1m")
        self.write("config.ini", "idle-timeout = 2m")
        proxy.reload()
        proxy.wait_log("idle-timeout")

    def test_a_flag_beats_a_variable_beats_the_file(self):
        file, variable = {"config": "on-loss = chat"}, {"env": {"C2R_ON_LOSS": "drop"}}
        self.assertEqual(self.route(self.start(**file).chat(**BIAS)), "chat")
        self.assertEqual(self.route(self.start(**file, **variable).chat(**BIAS)), "responses")
        self.assert_error(self.start("--on-loss", "refuse", **file, **variable).chat(**BIAS), 400)
