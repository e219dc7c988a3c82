"""Reasoning is put back when its tool calls return, and only to the conversation that made it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import KB, Case, in_both_forms
from support.agent import Agent, answered, call_id, merged, secrets_in
from support.bodies import (
    WEATHER_TOOL,
    call_item,
    chat_request,
    error_body,
    events,
    reasoning_item,
    response,
    text_item,
    user,
)
from support.client import CHAT
from support.upstream import Gate, rejecting
from support.waiting import PATIENCE, wait_for

ALICE = {"Authorization": "Bearer alice"}
BOB = {"Authorization": "Bearer bob"}
UNDECRYPTABLE = rejecting(error_body("Could not verify it.", "invalid_encrypted_content"))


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

    def test_end_users_stay_apart_though_a_rule_drops_the_field_that_names_them(self):
        proxy = self.start(config="[model *]\ndrop = user\n")
        history = self.turn(proxy, [user("Weather?")], user="a")
        self.assertEqual(self.carried(proxy, history, user="b"), [])
        self.assertEqual(self.carried(proxy, history, user="a"), ["secret"])

    def test_a_header_that_differs_in_each_request_makes_no_new_caller(self):
        proxy = self.start()
        history = self.turn(proxy, [user("Weather?")])
        passing = {"x-portkey-trace-id": "1", "X-CSRF-Token": "2", "Idempotency-Key": "3"}
        self.assertEqual(self.carried(proxy, history, ALICE | passing), ["secret"])
        self.assertEqual(self.carried(proxy, history, ALICE | {"X-Virtual-Key": "k"}), [])

    def test_clients_that_share_the_proxys_key_share_no_reasoning(self):
        proxy = self.start(env={"C2R_UPSTREAM_KEY": "held", "C2R_CLIENT_KEYS": "alice,bob"})
        history = self.turn(proxy, [user("Weather?")])
        self.assertEqual(self.carried(proxy, history, BOB), [])
        self.assertEqual(self.carried(proxy, history), ["secret"])

    def test_keys_in_the_query_tell_callers_apart_beside_a_placeholder_in_a_header(self):
        server = self.new_upstream(response(reasoning_item("secret"), call_item()))
        proxy = self.start(config=f"[model *]\nupstream = {server.url}\n")

        def send(key, messages):
            request = chat_request(messages=messages, tools=[WEATHER_TOOL])
            return proxy.request("POST", f"{CHAT}?key={key}", request, {"Authorization": "none"})

        history = answered([user("Weather?")], send("alice", [user("Weather?")]).message)
        for key, expected in ("bob", []), ("alice", ["secret"]):
            send(key, history)
            self.assertEqual(secrets_in(server.last), expected)

    def test_it_outlives_the_key_that_the_proxy_holds(self):
        key = self.write("key", "first")
        proxy = self.start("--upstream-key-file", key, env={"C2R_CLIENT_KEYS": "alice"})
        history = self.turn(proxy, [user("Weather?")])
        key.write_text("second")
        proxy.reload()
        self.assertEqual(self.carried(proxy, history), ["secret"])
        self.assertEqual(self.upstream.last.headers["Authorization"], "Bearer second")

    def test_an_id_that_only_looks_random_does_not_cross_between_replicas(self):
        made = call_item(call_id="call_a1b2c3d4e5f6a7b8c9d0_1")
        one, two = self.start(), self.start()
        for number in range(10):  # the gateway's other back end has random ids
            self.turn(two, [user("Hi")], reasoning_item("x"), call_item(call_id=call_id(number)))
        mine = self.turn(one, [user("Mine")], reasoning_item("mine"), made)
        theirs = self.turn(two, [user("Theirs")], reasoning_item("theirs"), made)
        self.assertEqual((self.carried(two, mine), self.carried(two, theirs)), ([], ["theirs"]))

    @in_both_forms
    def test_turns_that_the_client_merges_go_up_as_they_happened(self, stream):
        agent = self.upstream.default = Agent()
        proxy = self.start()
        history = [user("Weather?")]
        for _ in range(10):
            reply = proxy.chat(messages=merged(history), tools=[WEATHER_TOOL], stream=stream)
            history = answered(history, reply.message)
        self.assertEqual((len(agent.restored), agent.lost), (45, []))
        kinds = [item["type"] for item in self.upstream.last.json["input"]]
        self.assertEqual(kinds[1:], ["reasoning", "function_call", "function_call_output"] * 9)

    def test_an_error_names_the_clients_own_message_in_a_merged_history(self):
        self.upstream.default = Agent()
        proxy = self.start()
        history = [user("Weather?")]
        for _ in range(2):
            history = answered(history, proxy.chat(messages=history, tools=[WEATHER_TOOL]).message)
        history[2]["content"] = 5
        self.assertEqual(proxy.chat(messages=merged(history)).error["param"], "messages[2].content")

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

    def test_its_age_counts_from_the_end_of_a_slow_turn(self):
        proxy = self.start("--carry-age", "1s")
        self.upstream.script(gate := Gate(response(reasoning_item("secret"), call_item())))
        client = proxy.begin_chat(tools=[WEATHER_TOOL], headers=ALICE)
        self.upstream.wait_requests(1)
        began = time.monotonic()
        wait_for(lambda: time.monotonic() - began > 1, "the turn to take longer than that")
        opened = time.monotonic()
        gate.open()
        secrets = self.carried(proxy, answered([user("Hi")], client.reply().read().message))
        if time.monotonic() - opened > 1:
            self.skipTest("the machine is too slow to ask again within carry-age")
        self.assertEqual(secrets, ["secret"])

    @in_both_forms
    def test_a_model_that_hides_it_is_asked_from_then_on(self, stream):
        proxy = self.start()
        hidden = {"type": "reasoning", "summary": []}
        history = self.turn(proxy, [user("Weather?")], hidden, call_item(), stream=stream)
        self.assertNotIn("include", self.upstream.last.json)
        proxy.reload()
        self.carried(proxy, history)
        self.assertEqual(self.upstream.last.json["include"], ["reasoning.encrypted_content"])
        proxy.wait_metric("carry_over_turns_total", 1, result="unusable")

    @in_both_forms
    def test_every_turn_is_counted_and_so_is_what_the_server_discards(self, stream):
        proxy = self.start("--log-format", "json")
        history = [user("Hi")]
        for number, thoughts in enumerate(([reasoning_item("secret")], [], [reasoning_item("b")])):
            made = call_item(call_id=call_id(number))
            self.upstream.script(response(*thoughts, made))
            message = proxy.chat(tools=[WEATHER_TOOL], headers=ALICE).message
            history = answered(history, message)
        for unknown in (call_id(3), "call_0"):
            calls = [{**message["tool_calls"][0], "id": unknown}]
            history = answered(history, {**message, "tool_calls": calls})
        removed = {"type": "reasoning", "id": "rs_1", "action": "removed"}
        discards = [{**removed, "reason": reason} for reason in ("prefix_mismatch", "novel")]
        self.upstream.script(response("Hello there", input_transformations=discards))
        self.carried(proxy, history, stream=stream)
        record = proxy.records(4)[-1]
        figures = [record[f"carry_{name}"] for name in ("turns", "restored", "discarded")]
        self.assertEqual(figures, [4, 2, 2])
        for result, count in {"restored": 2, "not_found": 1, "not_matched": 1}.items():
            proxy.wait_metric("carry_over_turns_total", count, result=result)
        for reason in ("prefix_mismatch", "other"):
            proxy.wait_metric("carry_over_discarded_total", 1, reason=reason)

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


def reasoning_of(request):
    return [item for item in request["input"] if item["type"] == "reasoning"]


class Rejections(Case):
    """A server that does not take carried reasoning costs the client nothing, and few calls."""

    def objecting(self, objection, status=400):
        """The upstream answers with the error that `objection(request)` gives, if any."""
        agent = Agent()

        def step(call):
            error = objection(call.json)
            call.send(error, status) if error else agent(call)

        self.upstream.default = step

    def loop(self, proxy, turns=6, headers=ALICE, **fields):
        """For each turn of a conversation, how many turns' reasoning each of its calls had."""
        history, sent = [user("Weather?")], []
        for _ in range(turns):
            before = len(self.upstream.requests)
            reply = proxy.chat(messages=history, tools=[WEATHER_TOOL], headers=headers, **fields)
            self.assertEqual(reply.status, 200, str(reply))
            history = answered(history, reply.message)
            sent.append([len(secrets_in(call)) for call in self.upstream.requests[before:]])
        return sent

    @in_both_forms
    def test_a_server_that_takes_one_turn_gets_the_newest(self, stream):
        conflict = error_body("Conflicting authenticated continuation identities.", param="input")
        self.objecting(lambda request: len(reasoning_of(request)) > 1 and conflict)
        proxy = self.start()
        first = [[0], [1], [2, 0], [1], [2, 0], [1], [1]]
        self.assertEqual(self.loop(proxy, 7, stream=stream), first)
        self.assertEqual(secrets_in(self.upstream.last), [f"before {call_id(5)}"])
        proxy.wait_metric("carry_over_turns_total", 1, result="withheld")
        self.assertNotIn("learned", proxy.log)
        self.assertEqual(self.loop(proxy, stream=stream), [[0], [1], [2, 0], [1], [1], [1]])
        self.assertEqual(self.loop(proxy, 4, stream=stream), [[0], [1], [1], [1]])

    def test_a_server_that_takes_none_gets_none_from_that_caller(self):
        self.objecting(lambda request: reasoning_of(request) and error_body("Not like this."))
        proxy = self.start()
        self.assertEqual(self.loop(proxy, 5), [[0], [1, 0], [1, 0], [0], [0]])
        self.assertEqual(self.loop(proxy, 3), [[0], [1, 0], [0]])
        self.assertEqual(self.loop(proxy, 2), [[0], [0]])
        self.assertEqual(self.loop(proxy, 2, BOB), [[0], [1, 0]])
        proxy.wait_log("rejects the reasoning of earlier turns")

    def test_stray_rejections_cost_other_conversations_nothing(self):
        stray = {f"before {call_id(number)}" for number in (0, 5)}
        error = error_body("Something went wrong.", param="input")
        self.objecting(
            lambda request: (
                stray & {i["encrypted_content"] for i in reasoning_of(request)} and error
            )
        )
        proxy = self.start()
        for _ in range(2):
            self.assertEqual(self.loop(proxy, 2), [[0], [1, 0]])
            self.assertEqual(self.loop(proxy, 3), [[0], [1], [2]])

    def test_copies_of_one_rejected_request_are_one_witness(self):
        self.upstream.default = Agent()
        proxy = self.start()
        options = {"tools": [WEATHER_TOOL], "headers": ALICE}
        history = answered([user("Hi")], proxy.chat(**options).message)
        error = error_body("Something went wrong.", param="input")
        both_sent = threading.Barrier(2, timeout=PATIENCE)
        self.upstream.script(*[lambda call: (both_sent.wait(), call.send(error, 400))] * 2)
        for client in [proxy.begin_chat(messages=history, **options) for _ in range(2)]:
            self.assertEqual(client.reply().read().status, 200)
        self.assertEqual(self.loop(proxy, 3), [[0], [1], [2]])

    def test_stale_reasoning_teaches_nothing(self):
        stale = {f"before {call_id(number)}" for number in (0, 3)}
        error = error_body("It was made with another API key.", "invalid_encrypted_content")
        self.objecting(
            lambda request: (
                stale & {i["encrypted_content"] for i in reasoning_of(request)} and error
            )
        )
        self.assertEqual(self.loop(self.start(), 7), [[0], [1, 0], [1], [2], [3, 0], [1], [2]])

    def test_unless_the_next_turn_is_stale_too(self):
        error = error_body("No.", "invalid_encrypted_content")
        self.objecting(lambda request: reasoning_of(request) and error)
        self.assertEqual(self.loop(self.start(), 5), [[0], [1, 0], [1, 0], [0], [0]])

    def test_a_server_that_needs_ids_gets_them_on_the_whole_group(self):
        error = error_body("The request does not match the schema.", "invalid_payload")
        self.objecting(lambda request: any("id" not in i for i in reasoning_of(request)) and error)
        self.assertEqual(self.loop(self.start(), 5), [[0], [1], [2, 2], [3], [4]])
        group = self.upstream.last.json["input"][-4:-1]
        self.assertEqual([item["id"] for item in group], ["rs_1", "msg_1", f"fc_{call_id(3)}"])
        part = {"type": "output_text", "annotations": [], "text": "Looking."}
        self.assertEqual((group[1]["status"], group[1]["content"]), ("completed", [part]))

    def test_a_server_that_looks_ids_up_gets_none(self):
        error = error_body("Item with id 'rs_1' not found.", param="input")
        self.objecting(lambda request: any("id" in i for i in reasoning_of(request)) and error, 404)
        self.assertEqual(self.loop(self.start(), 4), [[0], [1, 1], [2], [3]])

    def test_a_rejection_that_is_not_cured_erases_and_teaches_nothing(self):
        self.objecting(lambda request: "metadata" in request and error_body("Bad phase id."))
        proxy = self.start("--chat-endpoint", "off")
        options = {"tools": [WEATHER_TOOL], "headers": ALICE}
        history = answered([user("Hi")], proxy.chat(**options).message)
        self.assert_error(proxy.chat(messages=history, metadata={"a": "b"}, **options), 400)
        proxy.chat(messages=history, **options)
        self.assertEqual([item["id"] for item in reasoning_of(self.upstream.last.json)], ["rs_1"])
        self.assertNotIn("learned", proxy.log)

    @in_both_forms
    def test_after_a_failure_inside_a_200_the_retry_works(self, stream):
        self.upstream.default = Agent()
        proxy = self.start()
        options = {"tools": [WEATHER_TOOL], "headers": ALICE, "stream": stream}
        history = answered([user("Hi")], proxy.chat(**options).message)
        error = {"code": "invalid_encrypted_content", "message": "No."}
        failed = response(status="failed", error=error)

        def fail_after_the_first_event(call):
            first, *rest = events(failed)
            call.begin(first)
            proxy.wait_idle()
            call.end(*rest)

        self.upstream.script(fail_after_the_first_event if stream else failed)
        self.assertEqual(proxy.chat(messages=history, **options).error["code"], error["code"])
        self.assertEqual(proxy.chat(messages=history, **options).status, 200)
        self.assertEqual([len(secrets_in(call)) for call in self.upstream.requests], [0, 1, 0])

    def test_such_a_failure_in_unknown_words_erases_it_unless_it_has_another_cause(self):
        self.upstream.default = Agent()
        proxy = self.start()
        options = {"tools": [WEATHER_TOOL], "headers": ALICE}
        history = answered([user("Hi")], proxy.chat(**options).message)
        for code in ("server_error", "invalid_image", "cyber_policy", "invalid_value"):
            self.upstream.script(response(status="failed", error={"code": code, "message": "No."}))
            self.assertEqual(proxy.chat(messages=history, **options).error["code"], code)
        self.assertEqual(proxy.chat(messages=history, **options).status, 200)
        self.assertEqual([len(secrets_in(c)) for c in self.upstream.requests], [0, 1, 1, 1, 1, 0])

    def test_echoed_reasoning_text_is_sent_to_a_server_that_demands_it(self):
        def demanding(call):
            if reasoning_of(call.json):
                call.answer(response("Hello there"))
            else:
                call.send(error_body("The `reasoning_text` must be passed back."), 400)

        self.upstream.default = demanding
        thought = {"role": "assistant", "content": "", "reasoning_content": "Hm."}
        history = [user("Hi"), thought, {"role": "assistant", "content": "a"}]
        for flags, calls in (((), 3), (("--server", "deepseek"), 2)):
            self.upstream.requests.clear()
            proxy = self.start(*flags)
            for _ in range(2):
                self.assertEqual(proxy.chat(messages=[*history, user("b")]).text, "Hello there")
            self.assertEqual(len(self.upstream.requests), calls)
            (item,) = reasoning_of(self.upstream.last.json)
            self.assertEqual(item["content"], [{"type": "reasoning_text", "text": "Hm."}])
