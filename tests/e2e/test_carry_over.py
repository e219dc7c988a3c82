"""Reasoning is put back when its tool calls return, and only to the conversation that made it."""

from concurrent.futures import ThreadPoolExecutor

from harness import KB, Case, in_both_forms
from support.bodies import (
    WEATHER_TOOL,
    call_item,
    error_body,
    reasoning_item,
    response,
    text_item,
    user,
)
from support.upstream import rejecting

ALICE = {"Authorization": "Bearer alice"}
BOB = {"Authorization": "Bearer bob"}
UNDECRYPTABLE = rejecting(error_body("Could not verify it.", "invalid_encrypted_content"))


def answered(messages, message):
    """The history after the client has run the message's calls."""
    results = [
        {"role": "tool", "tool_call_id": call["id"], "content": "Sunny"}
        for call in message["tool_calls"]
    ]
    return [*messages, message, *results]


def secrets_in(call):
    return [i["encrypted_content"] for i in call.json["input"] if i["type"] == "reasoning"]


class CarryOver(Case):
    def turn(self, proxy, messages, *output, headers=ALICE, **fields):
        """A turn in which the model calls a tool. Returns the history for the next."""
        self.upstream.script(response(*(output or [reasoning_item("secret"), call_item()])))
        reply = proxy.chat(messages=messages, tools=[WEATHER_TOOL], headers=headers, **fields)
        self.assertNotIn(b"secret", reply.body)
        return answered(messages, reply.message)

    def carried(self, proxy, messages, headers=ALICE, **fields):
        reply = proxy.chat(messages=messages, tools=[WEATHER_TOOL], headers=headers, **fields)
        self.assertEqual(reply.text, "Hello there")
        return secrets_in(self.upstream.last)

    @in_both_forms
    def test_each_step_of_a_loop_returns_in_its_place(self, stream):
        proxy = self.start()
        history = [user("Weather?")]
        for step in "123":
            output = reasoning_item(f"secret {step}"), call_item(call_id="call_0")
            history = self.turn(proxy, history, *output, stream=stream)
        self.assertEqual(self.carried(proxy, history), ["secret 1", "secret 2", "secret 3"])
        kinds = [item["type"] for item in self.upstream.last.json["input"]]
        self.assertEqual(kinds[1:], ["reasoning", "function_call", "function_call_output"] * 3)

    @in_both_forms
    def test_phase_is_restored_and_ids_are_on_all_items_or_none(self, stream):
        proxy = self.start()
        output = reasoning_item("secret"), text_item("Looking", phase="commentary"), call_item()
        self.carried(proxy, self.turn(proxy, [user("Weather?")], *output, stream=stream))
        group = self.upstream.last.json["input"][1:4]
        self.assertEqual((group[0]["type"], group[1]["phase"]), ("reasoning", "commentary"))
        self.assertEqual(len({"id" in item for item in group}), 1)

    def test_another_caller_model_or_conversation_gets_nothing(self):
        proxy = self.start()
        history = self.turn(proxy, [user("Weather?")])
        self.assertEqual(self.carried(proxy, history, BOB), [])
        self.assertEqual(self.carried(proxy, history, {}), [])
        self.assertEqual(self.carried(proxy, history, model="other"), [])
        self.assertEqual(self.carried(proxy, [user("Other words"), *history[1:]]), [])
        self.assertEqual(self.carried(proxy, history), ["secret"])
        proxy.wait_metric("carry_over_total", 1, result="hit")
        self.assertGreater(proxy.metric("carry_over_total", result="miss"), 0)

    def test_clients_that_share_the_proxys_key_share_no_reasoning(self):
        proxy = self.start(env={"C2R_UPSTREAM_KEY": "held", "C2R_CLIENT_KEYS": "alice,bob"})
        history = self.turn(proxy, [user("Weather?")])
        self.assertEqual(self.carried(proxy, history, BOB), [])
        self.assertEqual(self.carried(proxy, history), ["secret"])

    def test_a_group_whose_calls_were_edited_is_not_put_back(self):
        proxy = self.start()
        output = reasoning_item("secret"), call_item(), call_item(call_id="call_2")
        history = self.turn(proxy, [user("Weather?")], *output)
        del history[1]["tool_calls"][1], history[-1]
        self.assertEqual(self.carried(proxy, history), [])

    def test_threads_share_it_and_conversations_with_one_call_id_stay_apart(self):
        def agent(call):
            question, *rest = call.json["input"]
            thinking = reasoning_item(f"about {question['content']}"), call_item()
            call.answer(response(",".join(secrets_in(call))) if rest else response(*thinking))

        def converse(number):
            options = {"tools": [WEATHER_TOOL], "stream": number % 2 == 0}
            message = proxy.chat(str(number), **options).message
            return proxy.chat(messages=answered([user(str(number))], message), **options).text

        self.upstream.default = agent
        proxy = self.start("--threads", 4)
        with ThreadPoolExecutor(16) as pool:
            texts = list(pool.map(converse, range(200)))
        self.assertEqual(texts, [f"about {number}" for number in range(200)])

    def test_each_of_n_choices_keeps_its_own(self):
        cities = {city: f'{{"city":"{city}"}}' for city in ("Oslo", "Rome")}
        for city, arguments in cities.items():
            self.upstream.script(response(reasoning_item(city), call_item(arguments=arguments)))
        proxy = self.start()
        for choice in proxy.chat(n=2, tools=[WEATHER_TOOL], headers=ALICE).completion["choices"]:
            (city,) = self.carried(proxy, answered([user("Hi")], choice["message"]))
            self.assertIn(city, choice["message"]["tool_calls"][0]["function"]["arguments"])

    @in_both_forms
    def test_rejected_reasoning_is_left_out_and_not_offered_again(self, stream):
        proxy = self.start()
        history = self.turn(proxy, [user("Weather?")])
        self.upstream.script(UNDECRYPTABLE)
        self.carried(proxy, history, stream=stream)
        self.carried(proxy, history, stream=stream)
        self.assertEqual(list(map(secrets_in, self.upstream.requests[1:])), [["secret"], [], []])
        proxy.wait_metric("carry_over_total", 1, result="rejected")

    def test_asking_for_it_cannot_fail_a_model_that_has_none(self):
        def plain_model(call):
            if "reasoning.encrypted_content" in call.json.get("include", []):
                message = "Encrypted content is not supported with this model."
                call.send(error_body(message, param="include"), 400)
            else:
                call.answer(response("Hello there"))

        self.upstream.default = plain_model
        proxy = self.start()
        for _ in range(3):
            self.carried(proxy, [user("Weather?")], reasoning_effort="low")
        self.assertLessEqual(len(self.upstream.requests), 4)

    def test_it_expires(self):
        proxy = self.start("--carry-age", "100ms")
        history = self.turn(proxy, [user("Weather?")])
        proxy.wait_metric("carry_over_bytes", 0)
        self.assertEqual(self.carried(proxy, history), [])

    def test_it_is_bounded_and_the_oldest_goes_first(self):
        proxy = self.start("--carry-memory", "1MB")
        output = reasoning_item("x" * 20 * KB), call_item()
        histories = [self.turn(proxy, [user(str(number))], *output) for number in range(100)]
        self.assertTrue(0 < proxy.metric("carry_over_bytes") <= 1024 * KB)
        self.assertEqual(len(self.carried(proxy, histories[0])), 0)
        self.assertEqual(len(self.carried(proxy, histories[-1])), 1)

    def test_it_can_be_turned_off(self):
        proxy = self.start("--carry-memory", 0)
        self.assertEqual(self.carried(proxy, self.turn(proxy, [user("Weather?")])), [])
