"""Which paths are translated, and how the rest of the API is relayed."""

import gzip
import hashlib
import json
import os
import threading

from harness import MB, Case
from support.bodies import as_bytes, chat_request, error_body, events, opening, response, sse
from support.client import CHAT, request_bytes
from support.upstream import EVENT_STREAM, rejecting
from support.waiting import PATIENCE

CHUNKED = {"Transfer-Encoding": "chunked"}
FILE = os.urandom(MB)


def echo(call):
    call.send(call.body, headers={"Content-Type": "application/octet-stream"})


class ChatRoute(Case):
    def test_every_spelling_of_the_path(self):
        proxy = self.start()
        for path in "/chat/completions", f"{CHAT}/", f"/{CHAT}", "/v1//chat//completions//":
            with self.subTest(path):
                self.assertEqual(proxy.request("POST", path, chat_request()).text, "Hello there")
                self.assertEqual(self.upstream.last.target, "/v1/responses")

    def test_any_content_type(self):
        proxy = self.start()
        for kind in None, "text/plain", "application/x-www-form-urlencoded":
            with self.subTest(kind):
                self.assertEqual(proxy.chat(headers={"Content-Type": kind}).text, "Hello there")
                sent = self.upstream.last.headers.get_all("Content-Type")
                self.assertEqual(sent, ["application/json"])

    def test_the_upstream_url_as_people_paste_it(self):
        pasted = dict.fromkeys(["", "/", "/v1", "/v1/", "/v1/responses", "/v1/responses/"], "/v1")
        pasted |= {"/v1/chat/completions": "/v1", "/openai/v1": "/openai/v1", "/api/v1/": "/api/v1"}
        for path, base in pasted.items():
            with self.subTest(path):
                proxy = self.start(upstream=self.upstream.origin + path)
                proxy.chat()
                proxy.get("/v1/models")
                targets = [call.target for call in self.upstream.requests[-2:]]
                self.assertEqual(targets, [f"{base}/responses", f"{base}/models"])

    def test_openai_base_url_is_not_read(self):
        other = self.new_upstream()
        self.assertEqual(self.start(env={"OPENAI_BASE_URL": other.url}).chat().status, 200)
        self.assertEqual(other.connections, [])

    def test_probes_are_answered_by_the_proxy(self):
        proxy = self.start()
        for path in "/healthz", "/readyz", "/metrics", "/healthz?probe=1":
            self.assertEqual(proxy.get(path).status, 200)
            self.assertEqual(proxy.request("HEAD", path).status, 200)
        self.assertEqual(self.upstream.connections, [])

    def test_a_chunked_request(self):
        client = self.start().connect().send("POST", CHAT, headers=CHUNKED)
        for byte in as_bytes(chat_request("Héllo")):
            client.chunk(bytes([byte]))
        self.assertEqual(client.chunk(b"").reply().text, "Hello there")
        self.assertEqual(self.upstream.last.json["input"][0]["content"], "Héllo")

    def test_expect_is_answered_here_and_never_sent_on(self):
        proxy = self.start()
        body = as_bytes(chat_request("x" * 2 * MB))
        for path in CHAT, "/v1/files":
            with self.subTest(path):
                headers = {"Expect": "100-continue", "Content-Length": len(body)}
                client = proxy.connect().send("POST", path, headers=headers)
                self.assertEqual(client.reply().status, 100)
                self.assertEqual(client.raw(body).reply().status, 200)
                self.assertNotIn("Expect", self.upstream.last.headers)

    def test_http_1_0_gets_a_stream_that_ends_by_closing(self):
        self.upstream.script(lambda call: call.stream(*events(response("x" * MB), piece=100_000)))
        client = self.start().connect()
        reply = client.send("POST", CHAT, chat_request(stream=True), version="HTTP/1.0").reply()
        self.assertNotIn("Transfer-Encoding", reply.headers)
        self.assertTrue(reply.text == "x" * MB)

    def test_http_1_0_can_tell_a_cut_stream_by_its_error_event(self):
        self.upstream.script(lambda call: call.stream(*opening("Hel")))
        client = self.start().connect()
        reply = client.send("POST", CHAT, chat_request(stream=True), version="HTTP/1.0").reply()
        self.assert_failed_late(reply)

    def test_pipelined_requests_are_answered_in_order(self):
        self.upstream.default = lambda call: call.answer(response(call.json["input"][0]["content"]))
        requests = [chat_request(f"number {at}", stream=at % 2 == 1) for at in range(20)]
        client = self.start().connect()
        client.raw(b"".join(request_bytes("POST", CHAT, each) for each in requests))
        texts = [client.reply().text for _ in requests]
        self.assertEqual(texts, [f"number {at}" for at in range(20)])

    def test_a_small_refused_request_keeps_its_connection(self):
        client = self.start(env={"C2R_CLIENT_KEYS": "right"}).connect()
        for body, key, status in (chat_request(), "wrong", 401), ("{", "right", 400):
            reply = client.send("POST", CHAT, body, {"Authorization": f"Bearer {key}"}).reply()
            self.assert_error(reply, status)
        self.assertEqual(client.send("GET", "/healthz").reply().status, 200)

    def test_a_compressed_request_is_refused_by_name(self):
        body = gzip.compress(as_bytes(chat_request()))
        reply = self.start().request("POST", CHAT, body, {"Content-Encoding": "gzip"})
        self.assertIn("Content-Encoding", self.assert_error(reply, 415))

    def test_a_reply_that_is_compressed_unasked_is_understood(self):
        body = gzip.compress(sse(*events(response("Unzipped"))))
        self.upstream.script(rejecting(body, 200, {**EVENT_STREAM, "Content-Encoding": "gzip"}))
        reply = self.start().chat(headers={"Accept-Encoding": "gzip, br"}, stream=True)
        self.assertEqual((reply.text, reply.headers["Content-Encoding"]), ("Unzipped", None))
        self.assertEqual(self.upstream.last.headers.get_all("Accept-Encoding"), ["identity"])

    def test_a_refusal_by_chat_is_final_though_it_is_compressed_or_too_long_to_read(self):
        refusal = as_bytes(error_body("Blocked.", "content_filter"))
        proxy = self.start("--server", "ollama")  # where a seed is sent to Chat
        for step in (
            rejecting(gzip.compress(refusal), 400, {"Content-Encoding": "gzip"}),
            rejecting(b" " * MB + refusal),
        ):
            self.upstream.script(step)
            self.assertEqual(proxy.chat(seed=1).status, 400)
            self.assertEqual(self.upstream.last.target, CHAT)


class Relay(Case):
    def test_methods_and_bodies(self):
        self.upstream.default = echo
        proxy = self.start("--threads", 1)
        for method in "POST", "GET", "PUT", "DELETE", "PATCH", "OPTIONS", "GET":
            for body in FILE, None, b"":
                with self.subTest(method=method, size=body and len(body)):
                    reply = proxy.request(method, "/v1/files/f", body)
                    self.assertTrue((reply.status, reply.body) == (200, body or b""))
                    self.assertEqual(self.upstream.last.method, method)

    def test_targets_go_up_undecoded(self):
        proxy = self.start()
        for rest in "/models", "/models/org%2Fname%20x", "/files?a=1&a=%26+%00&b", "/models/v1..2":
            for prefix in "/v1", "":
                with self.subTest(prefix + rest):
                    proxy.get(prefix + rest)
                    self.assertEqual(self.upstream.last.target, "/v1" + rest)

    def test_a_responses_request_is_not_translated(self):
        self.upstream.script(echo)
        body = b'{ "model": "m", "input": "Hi", "seed": 1.0 }'
        self.assertEqual(self.start().request("POST", "/v1/responses", body).body, body)

    def test_errors_and_headers_come_back_untouched(self):
        self.upstream.script(rejecting("teapot", 418, {"Content-Type": "text/x", "X-Own": "1"}))
        reply = self.start().get("/v1/models")
        found = reply.status, reply.body, reply.headers["Content-Type"], reply.headers["X-Own"]
        self.assertEqual(found, (418, b"teapot", "text/x", "1"))

    def test_no_content_type_is_invented(self):
        self.start().request("POST", "/v1/files", b"bytes", {"Content-Type": None})
        self.assertNotIn("Content-Type", self.upstream.last.headers)

    def test_replies_without_a_body_keep_the_connection_in_step(self):
        self.upstream.script(
            lambda call: call.send("12345"),
            lambda call: call.head(204, {}),
            lambda call: call.head(304, {"ETag": '"a"'}),
            lambda call: call.send("last"),
        )
        client = self.start().connect()
        head = client.send("HEAD", "/v1/files/f/content").reply()
        self.assertEqual((head.status, head.headers["Content-Length"]), (200, "5"))
        self.assertEqual(client.send("DELETE", "/v1/files/f").reply().status, 204)
        self.assertEqual(client.send("GET", "/v1/files/f").reply().status, 304)
        self.assertEqual(client.send("GET", "/v1/models").reply().read().body, b"last")

    def test_a_head_of_unknown_length_is_followed_by_nothing_and_given_no_length(self):
        proxy = self.start()
        for headers in {}, CHUNKED:
            self.upstream.script(lambda call, headers=headers: call.head(200, headers))
            client = proxy.connect().send("HEAD", "/v1/files/f/content")
            reply = client.reply()
            self.assertEqual((reply.status, reply.headers["Content-Length"]), (200, None))
            self.assertTrue(client.is_closed_by_peer())

    def test_a_compressed_reply_is_passed_on_as_it_is(self):
        packed = gzip.compress(bytes(40 * MB), 1)
        proxy = self.start()
        for accepted, encoding in ("gzip, br", "gzip"), (None, "gzip"), ("*", "x-unknown"):
            with self.subTest(accepted):
                self.upstream.script(rejecting(packed, 200, {"Content-Encoding": encoding}))
                reply = proxy.get("/v1/files/f/content", {"Accept-Encoding": accepted})
                self.assertTrue(reply.body == packed)
                self.assertEqual(reply.headers["Content-Encoding"], encoding)
                self.assertEqual(reply.headers["Content-Length"], str(len(packed)))
                asked = self.upstream.last.headers.get_all("Accept-Encoding")
                self.assertEqual(asked, [accepted or "identity"])

    def test_half_of_a_compressed_reply_is_still_half_of_it(self):
        half = gzip.compress(FILE)[: MB // 2]
        head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nConnection: close\r\n\r\n"
        self.upstream.script(lambda call: (call.raw(head + half), call.close()))
        reply = self.start().get("/v1/files/f/content")
        self.assertEqual(reply.headers["Content-Encoding"], "gzip")
        self.assertRaises(EOFError, gzip.decompress, reply.body)

    def test_the_chat_endpoint_is_asked_for_no_compression_and_is_not_decoded(self):
        packed = gzip.compress(b"{}")
        self.upstream.script(rejecting(packed, 200, {"Content-Encoding": "gzip"}))
        reply = self.start(config="[model *]\nchat = all").chat(headers={"Accept-Encoding": "gzip"})
        self.assertEqual((reply.body, reply.headers["Content-Encoding"]), (packed, "gzip"))
        self.assertEqual(self.upstream.last.headers.get_all("Accept-Encoding"), ["identity"])

    def test_an_interim_reply_is_not_taken_for_the_answer(self):
        def hinting(call):
            call.head(103, {"Link": "</a>"})
            call.send("final")

        self.upstream.script(hinting)
        reply = self.start().get("/v1/models")
        self.assertEqual((reply.status, reply.body), (200, b"final"))

    def test_both_directions_are_passed_on_as_they_come(self):
        began, seen = threading.Event(), threading.Event()

        def stepwise(call):
            for piece in call.pieces():
                call.body += piece
                began.set()
            call.begin()
            call.chunk(b"early")
            seen.wait(PATIENCE)
            call.end()

        self.upstream.reads_bodies = False
        self.upstream.script(stepwise)
        client = self.start().connect().send("POST", "/v1/files", headers=CHUNKED).chunk(b"one ")
        self.assertTrue(began.wait(PATIENCE))
        reply = client.chunk(b"two").chunk(b"").reply().read_until("early")
        seen.set()
        self.assertEqual((reply.read().cut, self.upstream.last.body), (False, b"one two"))

    def test_large_transfers_use_little_memory_and_ignore_the_chat_limits(self):
        def digest(pieces):
            hashed = hashlib.md5()
            for piece in pieces:
                hashed.update(piece)
            return hashed.hexdigest()

        def download(call):
            call.head(200, {"Content-Length": 100 * MB})
            for _ in range(100):
                call.raw(FILE)

        self.upstream.reads_bodies = False
        self.upstream.script(lambda call: call.send(digest(call.pieces())), download)
        proxy = self.start("--max-body", "1MB", "--max-reply", "1MB")
        client = proxy.connect().send("POST", "/v1/files", headers={"Content-Length": 100 * MB})
        for _ in range(100):
            client.raw(FILE)
        expected = digest([FILE] * 100)
        self.assertEqual(client.reply().read().body.decode(), expected)
        self.assertEqual(digest(client.send("GET", "/v1/files/f/content").reply().pieces), expected)
        self.assert_peak_memory_below(proxy, 30 * MB)

    def test_an_upstream_may_refuse_an_upload_before_its_end(self):
        def refuse(call):
            call.send(error_body("Too big"), 413, {"Connection": "close"})
            call.stall()

        self.upstream.reads_bodies = False
        self.upstream.script(refuse)
        reply = self.start().request("POST", "/v1/files", FILE * 32)
        self.assert_error(reply, 413, message="Too big")

    def test_a_long_refusal_in_the_middle_of_an_upload_is_relayed(self):
        def refuse(call):
            proxy.wait_backpressure(client.socket)
            call.send(FILE, 413)
            call.stall()

        self.upstream.reads_bodies = False
        self.upstream.script(refuse)
        proxy = self.start()
        client = proxy.connect()
        reply = client.send("POST", "/v1/files", FILE * 32).reply().read()
        self.assertTrue((reply.status, reply.body) == (413, FILE))


class RenamedModels(Case):
    NEW = {"id": "new", "object": "model", "created": 7, "owned_by": "them"}
    LIST = {"object": "list", "data": [NEW, {"id": "listed"}]}

    def test_the_list_gains_the_literal_old_names(self):
        rules = {
            "old": "rename = new",
            "unlisted": "rename = elsewhere",
            "listed": "rename = new",
            "plain": "drop = seed",
            "wild*": "rename = new",
            "wild-and-never-reached": "rename = new",
        }
        packed = gzip.compress(as_bytes(self.LIST))
        self.upstream.default = rejecting(packed, 200, {"Content-Encoding": "gzip", "ETag": "1"})
        proxy = self.start(config="".join(f"[model {k}]\n{v}\n" for k, v in rules.items()))
        reply = proxy.get("/v1/models", {"Accept-Encoding": "gzip", "If-None-Match": "1"})
        unlisted = {"id": "unlisted", "object": "model", "created": 0, "owned_by": "system"}
        added = [{**self.NEW, "id": "old"}, unlisted]
        self.assertEqual(reply.json, {"object": "list", "data": self.LIST["data"] + added})
        self.assertEqual((reply.headers["Content-Encoding"], reply.headers["ETag"]), (None, None))
        self.assertNotIn("If-None-Match", self.upstream.last.headers)
        length = proxy.request("HEAD", "/v1/models").headers["Content-Length"]
        self.assertEqual(length, str(len(reply.body)))

    def test_any_name_that_a_rule_matches_is_answered_for(self):
        self.upstream.default = rejecting(self.NEW, 200)
        proxy = self.start(config="[model org/old*]\nrename = org/new?#")
        for path in "org/old-1", "org%2Fold-1", "org/old-1/":
            reply = proxy.get(f"/v1/models/{path}")
            self.assertEqual(reply.json, {**self.NEW, "id": "org/old-1"})
            self.assertEqual(self.upstream.last.target, "/v1/models/org/new%3F%23")

    def test_the_rules_upstream_is_asked_with_its_own_key(self):
        other = self.new_upstream(rejecting(self.NEW, 200))
        rule = f"rename = new\nupstream = {other.url}\n"
        proxy = self.start(config=f"[model a]\n{rule}upstream-key = its-own\n[model b]\n{rule}")
        for name, key in ("a", "Bearer its-own"), ("b", None):
            reply = proxy.get(f"/v1/models/{name}", {"Authorization": "Bearer clients"})
            self.assertEqual((reply.json["id"], other.last.headers["Authorization"]), (name, key))
        self.assertEqual(self.upstream.requests, [])

    def test_deleting_an_old_name_never_deletes_the_new_model(self):
        self.start(config="[model old]\nrename = new").request("DELETE", "/v1/models/old")
        self.assertEqual(self.upstream.last.target, "/v1/models/old")

    def test_errors_and_unknown_shapes_come_back_as_they_are(self):
        proxy = self.start(config="[model old]\nrename = new")
        for path in "/v1/models", "/v1/models/old":
            for status, body in (401, b'{"id": 1, "data": []}'), (200, b"<html>"), (200, b"[ 1 ]"):
                self.upstream.script(rejecting(body, status))
                reply = proxy.get(path)
                self.assertEqual((reply.status, reply.body), (status, body))

    def test_an_endless_list_is_cut_off(self):
        def endless(call):
            call.head(200, {})
            while True:
                call.raw(bytes(MB))

        self.upstream.script(endless)
        proxy = self.start("--max-reply", "1MB", config="[model old]\nrename = new")
        self.assert_error(proxy.get("/v1/models"), 502, code="upstream_reply_too_large")
        self.upstream.wait_cancelled()
        self.assert_recovers(proxy)

    def test_without_a_rename_nothing_is_rewritten(self):
        body = json.dumps(self.LIST, indent=1).encode()
        self.upstream.default = rejecting(body, 200, {"ETag": "1"})
        proxy = self.start(config="[model old]\ndrop = seed\n[model new*]\nrename = new")
        for path in "/v1/models", "/v1/models/old", "/v1/models/new":
            reply = proxy.get(path)
            self.assertEqual((reply.body, reply.headers["ETag"]), (body, "1"))
            self.assertEqual(self.upstream.last.target, path)


class StoredCompletions(Case):
    def test_a_stored_completion_is_fetched_and_deleted_by_its_id(self):
        self.upstream.default = response("Kept", id="resp_abc")
        proxy = self.start()
        made = proxy.chat(store=True).completion
        self.assertIs(self.upstream.last.json["store"], True)
        fetched = proxy.get(f"{CHAT}/{made['id']}")
        self.assertEqual((fetched.completion["id"], fetched.text), (made["id"], "Kept"))
        deleted = proxy.request("DELETE", f"{CHAT}/{made['id']}").json
        expected = {"id": made["id"], "object": "chat.completion.deleted", "deleted": True}
        self.assertEqual(deleted, expected)
        calls = [(call.method, call.target) for call in self.upstream.requests[1:]]
        self.assertEqual(calls, [("GET", "/v1/responses/resp_abc"), ("DELETE", calls[0][1])])

    def test_previous_response_id_may_be_ours_or_the_upstreams(self):
        proxy = self.start()
        for given in proxy.chat(store=True, stream=True).completion["id"], "resp_1":
            proxy.chat(previous_response_id=given)
            self.assertEqual(self.upstream.last.json["previous_response_id"], "resp_1")

    def test_a_missing_one_is_not_said_to_be_deleted(self):
        self.upstream.default = rejecting(error_body("Not found"), 404)
        proxy = self.start()
        for method in "GET", "DELETE":
            self.assert_error(proxy.request(method, f"{CHAT}/chatcmpl-resp_gone"), 404)

    def test_the_other_routes_get_a_clear_error(self):
        proxy = self.start()
        one = f"{CHAT}/chatcmpl-resp_1"
        for method, path in ("GET", CHAT), ("POST", one), ("GET", f"{one}/messages"):
            self.assertIn("Stored", self.assert_error(proxy.request(method, path), 400))
        self.assertEqual(self.upstream.requests, [])


class Azure(Case):
    DEPLOYMENT = "/openai/deployments/my-gpt"
    VERSION = "?api-version=2025-04-01-preview"

    def test_an_azure_client_reaches_an_ordinary_upstream(self):
        proxy = self.start()
        requests = {"chat/completions": {"messages": chat_request()["messages"]}}
        requests["embeddings"] = {"input": "Hi"}
        for (path, body), sent in zip(requests.items(), ("responses", "embeddings"), strict=True):
            with self.subTest(path):
                target = f"{self.DEPLOYMENT}/{path}{self.VERSION}"
                reply = proxy.request("POST", target, body, {"api-key": "azure-key"})
                call = self.upstream.last
                self.assertEqual((reply.status, call.target), (200, f"/v1/{sent}"))
                self.assertEqual(call.json["model"], "my-gpt")
                self.assertEqual(call.headers["Authorization"], "Bearer azure-key")

    def test_azures_v1_path_from_a_client(self):
        reply = self.start().request("POST", "/openai/v1/chat/completions", chat_request())
        self.assertEqual((reply.text, self.upstream.last.target), ("Hello there", "/v1/responses"))

    def test_an_ordinary_client_reaches_a_dated_upstream(self):
        for path in "/openai", "/openai/responses":
            with self.subTest(path):
                proxy = self.start(upstream=self.upstream.origin + path + self.VERSION)
                self.assertEqual(proxy.chat().text, "Hello there")
                self.assertEqual(self.upstream.last.target, f"/openai/responses{self.VERSION}")
                proxy.request("POST", "/v1/embeddings", {"model": "my-gpt", "input": "Hi"})
                expected = f"{self.DEPLOYMENT}/embeddings{self.VERSION}"
                self.assertEqual(self.upstream.last.target, expected)

    def test_a_pasted_deployment_url_names_the_model(self):
        pasted = f"{self.upstream.origin}{self.DEPLOYMENT}/chat/completions{self.VERSION}"
        self.start(upstream=pasted).chat()
        call = self.upstream.last
        self.assertEqual(call.target, f"/openai/responses{self.VERSION}")
        self.assertEqual(call.json["model"], "my-gpt")

    def test_azure_on_both_sides_keeps_one_version_and_the_key(self):
        proxy = self.start(upstream=f"{self.upstream.origin}/openai{self.VERSION}")
        target = f"{self.DEPLOYMENT}/chat/completions?api-version=2024-02-01"
        proxy.request("POST", target, chat_request(), {"api-key": "azure-key"})
        call = self.upstream.last
        self.assertEqual(call.target, f"/openai/responses{self.VERSION}")
        self.assertEqual(call.headers["api-key"], "azure-key")

    def test_a_models_name_cannot_leave_its_path_segment(self):
        proxy = self.start(upstream=f"{self.upstream.origin}/openai{self.VERSION}")
        proxy.request("POST", "/v1/embeddings", json.dumps({"model": "../a?b#c", "input": "Hi"}))
        expected = f"/openai/deployments/..%2Fa%3Fb%23c/embeddings{self.VERSION}"
        self.assertEqual(self.upstream.last.target, expected)
