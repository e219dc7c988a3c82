"""Replicas share reasoning through a real Valkey or Redis server, which may fail at any time."""

import contextlib
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import Case, in_both_forms
from support.agent import Agent, answered, call_id, merged, secrets_in
from support.bodies import (
    WEATHER_TOOL,
    call_item,
    chat_completion,
    error_body,
    reasoning_item,
    response,
    user,
)
from support.redis import Redis
from support.upstream import Gate, rejecting
from support.waiting import PATIENCE, wait_for

ALICE = {"Authorization": "Bearer alice"}
REPLICAS = 3
CLIENTS = 6
TURNS = 8


class Balancer:
    """Hands out replicas in rotation. Like a real one, it stops using a replica that is ending."""

    def __init__(self, replicas):
        self.in_use = dict.fromkeys(replicas, 0)
        self.ready = list(replicas)
        self.lock = threading.Lock()
        self.served = 0

    @contextlib.contextmanager
    def next(self):
        with self.lock:
            self.served += 1
            replica = self.ready[self.served % len(self.ready)]
            self.in_use[replica] += 1
        try:
            yield replica
        finally:
            with self.lock:
                self.in_use[replica] -= 1

    def replace_oldest(self, start):
        with self.lock:
            oldest = self.ready.pop(0)
        wait_for(lambda: not self.in_use[oldest], "a replica's requests to end")
        oldest.stop()
        new = start()
        with self.lock:
            self.in_use[new] = 0
            self.ready.append(new)

    def wait_requests(self, count=CLIENTS * TURNS):
        goal = self.served + count
        wait_for(lambda: self.served >= goal, "more requests")


class Replicas(Case):
    def setUp(self):
        super().setUp()
        self.redis = Redis()
        self.addCleanup(self.redis.kill)
        self.agent = self.upstream.default = Agent()

    def replica(self, *flags, timeout=f"{PATIENCE:.0f}s"):
        return self.start("--carry-store", self.redis.url, "--carry-store-timeout", timeout, *flags)

    def step(self, proxy, history=None, headers=ALICE, **fields):
        history = history or [user("Weather?")]
        reply = proxy.chat(messages=history, tools=[WEATHER_TOOL], headers=headers, **fields)
        self.assertEqual(reply.status, 200, str(reply))
        return answered(history, reply.message)

    @contextlib.contextmanager
    def under_load(self, balancer):
        """Clients hold one conversation after another, and any failed request fails the test."""
        stop = threading.Event()

        def converse(number):
            while not stop.is_set():
                history = None
                for _ in range(TURNS):
                    with balancer.next() as replica:
                        history = self.step(replica, history, stream=number % 2 == 0)

        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(converse, number) for number in range(CLIENTS)]
            try:
                balancer.wait_requests()
                yield
            finally:
                stop.set()
        for client in clients:
            client.result()

    def restart_one_by_one(self, balancer):
        for _ in range(REPLICAS):
            balancer.replace_oldest(self.replica)
            balancer.wait_requests()

    def wait_answers(self, count):
        wait_for(lambda: self.agent.answers == count, "the upstream's answer")

    def lookups(self):
        stats = self.redis.command("INFO", "stats").decode().split()
        return sum(int(line.split(":")[1]) for line in stats if line.startswith("keyspace_"))

    def test_a_rolling_restart_under_load_loses_no_turn(self):
        balancer = Balancer([self.replica() for _ in range(REPLICAS)])
        with self.under_load(balancer):
            self.restart_one_by_one(balancer)
        self.assertEqual(self.agent.lost, [])
        self.assertGreater(len(self.agent.restored), 2 * balancer.served)

    def test_no_request_fails_while_the_store_is_down_and_all_is_restored_afterwards(self):
        balancer = Balancer([self.replica() for _ in range(REPLICAS)])
        with self.under_load(balancer):
            self.redis.kill()
            self.restart_one_by_one(balancer)
            self.redis.start()
            for replica in balancer.ready:
                replica.wait_metric("carry_store_up", 1)
        self.assertTrue(self.agent.lost)
        self.assertTrue(balancer.ready[0].metric("carry_over_turns_total", result="store_failed"))
        self.agent.lost.clear()
        with self.under_load(balancer):
            self.restart_one_by_one(balancer)
        self.assertEqual(self.agent.lost, [])

    def test_the_store_is_asked_only_for_what_memory_lacks(self):
        first, second = self.replica(), self.replica()
        history = self.step(first, self.step(first, self.step(first)))
        self.assertEqual(self.lookups(), 0)
        history = self.step(second, history)
        self.assertEqual(self.lookups(), 3)
        self.step(second, history)
        self.step(first, history)
        self.assertEqual((self.lookups(), self.agent.lost), (4, []))

    @in_both_forms
    def test_a_reply_ends_only_once_the_store_has_its_turn(self, stream):
        proxy = self.replica()
        self.redis.freeze()
        client = proxy.begin_chat(tools=[WEATHER_TOOL], stream=stream)
        self.wait_answers(1)
        proxy.wait_idle()
        self.assertNotIn(b'"finish_reason":"', peek(client))
        self.redis.thaw()
        self.assertEqual(client.reply().read().message["tool_calls"][0]["id"], call_id(0))
        self.assertEqual(self.redis.command("DBSIZE"), 2)  # a first id is not trusted alone

    def test_a_reply_may_be_discarded_while_the_store_is_awaited(self):
        proxy = self.replica()
        self.redis.freeze()
        prose, from_chat = Gate(response("Not JSON")), threading.Event()

        def chat(call):
            from_chat.wait(PATIENCE)
            call.send(chat_completion("{}"))

        self.upstream.script(response(reasoning_item("one"), call_item()), prose, chat)
        json_object = {"type": "json_object"}
        client = proxy.begin_chat("JSON", n=2, tools=[WEATHER_TOOL], response_format=json_object)
        self.upstream.wait_requests(2)
        proxy.wait_idle()
        prose.open()
        self.upstream.wait_requests(3)
        self.redis.thaw()
        wait_for(lambda: self.redis.command("DBSIZE"), "the first choice's turn")
        proxy.wait_idle()
        from_chat.set()
        self.assertEqual(client.reply().read().text, "{}")

    def test_a_store_that_hangs_is_a_miss(self):
        history = self.step(self.replica())
        proxy = self.replica(timeout="45ms")
        self.redis.freeze()
        self.step(proxy, history)
        self.assertEqual(self.agent.lost, [call_id(0)])
        proxy.wait_metric("carry_over_turns_total", 1, result="store_failed")

    def test_a_client_may_leave_while_the_store_is_awaited(self):
        history = self.step(self.replica())
        proxy = self.replica()
        self.redis.freeze()
        for messages, answers in ((history, 1), ([user("Weather?")], 2)):  # a get, and a put
            with proxy.begin_chat(messages=messages, tools=[WEATHER_TOOL], headers=ALICE):
                proxy.wait_metric("requests_in_flight", 1)
                self.wait_answers(answers)
                proxy.wait_idle()
            proxy.wait_metric("requests_in_flight", 0)
        self.redis.thaw()
        self.step(proxy, history)
        self.assertEqual(self.agent.restored, [call_id(0)])

    def test_swapped_or_damaged_entries_are_misses(self):
        first = self.replica()
        history = self.step(first, self.step(first, self.step(first)))
        names = self.redis.command("KEYS", "*")
        values = [self.redis.command("GET", name) for name in names]
        self.assertFalse([each for each in names + values if b"before" in each or b"call_" in each])
        for name, value in zip(names, [values[0][:-1], *values[2:], values[1]], strict=True):
            self.redis.command("SET", name, value)
        self.step(self.replica(), history)
        self.assertEqual(len(self.agent.lost), 3)

    def test_another_caller_gets_nothing_from_the_store(self):
        history = self.step(self.replica())
        self.step(self.replica(), history, {"Authorization": "Bearer bob"})
        self.assertEqual(self.agent.restored, [])

    def test_counted_ids_and_turns_without_calls_are_shared_too(self):
        all_turns = {"reasoning": {"context": "all_turns"}}
        self.upstream.script(
            response(reasoning_item("one"), call_item(), **all_turns),
            response(reasoning_item("two"), "Sunny.", **all_turns),
        )
        history = self.step(self.replica())
        reply = self.replica().chat(messages=history, headers=ALICE, stream=True)
        self.upstream.default = response("Hello there")
        self.replica().chat(messages=[*history, reply.message, user("Why?")], headers=ALICE)
        self.assertEqual(secrets_in(self.upstream.last), ["one", "two"])

    def test_a_new_replica_uses_ids_that_another_has_come_to_trust(self):
        first = self.replica()
        history = [self.step(first) for _ in range(3)][-1]
        self.step(self.replica(), [{"role": "system", "content": "It is later."}, *history])
        self.assertEqual(self.agent.restored, [call_id(2)])

    def test_conversations_that_got_one_id_on_two_replicas_each_get_their_own(self):
        made = call_item(call_id="call_a1b2c3d4e5f6a7b8c9d0_1")
        replicas = self.replica(), self.replica()
        histories = {}
        for name, replica in zip(("mine", "theirs"), replicas, strict=True):
            self.upstream.script(response(reasoning_item(name), made))
            histories[name] = self.step(replica, [user(name)])
        self.upstream.default = response("Hello there")
        for replica in (*replicas, self.replica()):
            for name, history in histories.items():
                replica.chat(messages=history, headers=ALICE)
                self.assertEqual(secrets_in(self.upstream.last), [name])

    def test_merged_turns_come_from_the_store_in_one_request(self):
        history = self.step(self.replica(), self.step(self.replica(), self.step(self.replica())))
        self.agent.restored.clear()
        self.step(self.replica(), merged(history))
        self.assertEqual(self.agent.restored, [call_id(number) for number in range(3)])

    def test_what_one_replica_saw_rejected_no_other_fetches(self):
        first = self.replica()
        history = self.step(first)
        self.upstream.script(rejecting(error_body("No.", "invalid_encrypted_content")))
        self.step(first, history)
        self.step(self.replica(), history)
        self.assertEqual(secrets_in(self.upstream.last), [])

    def test_a_new_replica_asks_for_reasoning_that_the_model_hides(self):
        self.upstream.script(response({"type": "reasoning", "summary": []}, call_item()))
        self.step(self.replica(), self.step(self.replica()))
        self.assertEqual(self.upstream.last.json["include"], ["reasoning.encrypted_content"])

    def test_a_turn_that_the_store_missed_goes_to_it_at_its_next_use(self):
        proxy = self.replica()
        self.redis.kill()
        proxy.wait_metric("carry_store_up", 0)
        history = self.step(proxy)
        self.redis.start()
        proxy.wait_metric("carry_store_up", 1)
        self.step(self.replica(), self.step(proxy, history))
        self.assertEqual(self.agent.lost, [])


def peek(client):
    """What has reached the client, which stays unread."""
    is_readable = select.select([client.socket], [], [], 0)[0]
    return client.socket.recv(1 << 20, socket.MSG_PEEK) if is_readable else b""
