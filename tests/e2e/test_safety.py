"""Safe by default: keys, web pages, headers, framing and paths."""

import json

from harness import Case
from support.bodies import as_bytes, chat_request, response, user
from support.client import CHAT
from support.program import run
from support.upstream import rejecting

HELD = {"C2R_UPSTREAM_KEY": "held-key"}
PAGE = "https://app.example"
CREDENTIALS = {"Authorization": "Bearer mine", "api-key": "mine", "x-api-key": "mine"}


def both_routes(proxy, headers=None):
    """A translated request's reply and a relayed one's."""
    return proxy.chat(headers=headers), proxy.get("/v1/models", headers)


def statuses(proxy, headers=None):
    return {reply.status for reply in both_routes(proxy, headers)}


class Keys(Case):
    def assert_credentials(self, upstream, expected):
        self.assertTrue(upstream.requests)
        for call in upstream.requests:
            sent = [value for name in CREDENTIALS for value in call.headers.get_all(name, [])]
            self.assertEqual(sent, expected)

    def test_the_clients_key_goes_up_by_default(self):
        both_routes(self.start(), {"Authorization": "Bearer mine"})
        self.assert_credentials(self.upstream, ["Bearer mine"])

    def test_a_held_key_replaces_every_credential_of_the_client(self):
        both_routes(self.start(env=HELD), CREDENTIALS)
        self.assert_credentials(self.upstream, ["Bearer held-key"])

    def test_a_held_key_keeps_back_credentials_of_any_usual_name(self):
        secret = {"Ocp-Apim-Subscription-Key": "s", "X-Auth-Token": "s", "X-Client-Secret": "s"}
        secret["Helicone-Auth"] = "s"
        self.start(env=HELD).chat(headers={**secret, "Idempotency-Key": "once"})
        sent = self.upstream.last.headers
        self.assertEqual([name for name in secret if name in sent], [])
        self.assertEqual(sent["Idempotency-Key"], "once")

    def test_the_upstream_is_not_asked_to_echo_a_held_key_or_to_open_a_tunnel(self):
        proxy = self.start(env=HELD)
        for method in "TRACE", "trace", "TRACK", "CONNECT":
            self.assert_error(proxy.request(method, "/v1/models"), 501)
        self.assertEqual(self.upstream.requests, [])

    def test_client_keys_are_required_and_never_sent_on(self):
        proxy = self.start(env={"C2R_CLIENT_KEYS": "first,mine"})
        for wrong in (
            None,
            "Bearer",
            "Bearer min",
            "Bearer mine2",
            "Bearer first,mine",
            "Bearer MINE",
        ):
            for reply in both_routes(proxy, {"Authorization": wrong}):
                self.assert_error(reply, 401, code="invalid_api_key")
        self.assertEqual(self.upstream.connections, [])
        for right in {"Authorization": "bearer first"}, {"api-key": "mine"}, CREDENTIALS:
            self.assertEqual(statuses(proxy, right), {200})
        self.assert_credentials(self.upstream, [])
        self.assertEqual(proxy.get("/healthz").status, 200)

    def test_another_origin_gets_only_the_key_that_its_rule_gives_it(self):
        cases = [
            ({}, "", []),
            (HELD, "", []),
            (HELD, "upstream-key = own", ["Bearer own"]),
            ({}, "forward-client-key = on", ["Bearer mine"]),
            ({"C2R_CLIENT_KEYS": "mine"}, "forward-client-key = on", []),
        ]
        for env, line, expected in cases:
            with self.subTest(env=env, line=line):
                other = self.new_upstream()
                proxy = self.start(config=f"[model *]\nupstream = {other.url}\n{line}", env=env)
                proxy.chat(headers={"Authorization": "Bearer mine"})
                self.assert_credentials(other, expected)

    def test_a_held_key_on_a_public_address_needs_client_keys(self):
        check = (
            "serve",
            "--check-config",
            "--listen",
            "0.0.0.0:8080",
            "--upstream",
            self.upstream.url,
        )
        refused = run(*check, env=HELD)
        self.assertNotEqual(refused.returncode, 0)
        self.assertRegex(refused.stderr, "(?i)client.keys")
        self.assertEqual(run(*check, env={**HELD, "C2R_CLIENT_KEYS": "k"}).returncode, 0)


class WebPages(Case):
    def test_a_held_key_is_not_spent_for_a_foreign_origin_or_host(self):
        proxy = self.start(env=HELD)
        foreign = [{"Origin": origin} for origin in (PAGE, "null", "http://localhost.app.example")]
        foreign += [{"Host": host} for host in ("app.example", "127.0.0.1.app.example:80")]
        for headers in foreign:
            with self.subTest(headers):
                for reply in both_routes(proxy, headers):
                    self.assert_error(reply, 403)
        self.assertEqual(self.upstream.connections, [])
        for host in "localhost", f"127.0.0.1:{proxy.port}", f"[::1]:{proxy.port}", "LOCALHOST:1":
            self.assertEqual(statuses(proxy, {"Host": host}), {200})

    def test_the_log_names_a_refused_origin_and_the_option(self):
        preflight = {"Origin": PAGE, "Access-Control-Request-Method": "POST"}
        for env in {}, HELD:
            proxy = self.start(env=env)
            self.assert_error(proxy.request("OPTIONS", CHAT, None, preflight), 403)
            self.assertRegex(proxy.records(1)[0]["error_detail"], f"{PAGE} .* cors-origins")

    def test_any_host_will_do_when_callers_bring_a_key(self):
        for env in {}, {**HELD, "C2R_CLIENT_KEYS": "mine"}:
            self.assertEqual(statuses(self.start(env=env), {"Host": "c2r", **CREDENTIALS}), {200})

    def test_cors_is_only_for_listed_origins_whatever_the_upstream_says(self):
        open_to_all = {"Access-Control-Allow-Origin": "*"}
        self.upstream.default = lambda call: call.answer(response("Hi"), open_to_all)
        proxy = self.start("--cors-origins", PAGE)
        for origin, allowed in (PAGE, [PAGE]), (f"{PAGE}.other.example", None):
            for reply in both_routes(proxy, {"Origin": origin}):
                self.assertEqual(reply.headers.get_all("Access-Control-Allow-Origin"), allowed)

    def test_a_preflight_needs_no_key_and_a_page_can_read_its_401(self):
        proxy = self.start("--cors-origins", PAGE, env={"C2R_CLIENT_KEYS": "mine"})
        asking = {"Access-Control-Request-Method": "POST"}
        asking["Access-Control-Request-Headers"] = "authorization"
        reply = proxy.request("OPTIONS", CHAT, headers={"Origin": PAGE, **asking})
        self.assertEqual(reply.status, 204)
        self.assertIn("authorization", reply.headers["Access-Control-Allow-Headers"])
        other = proxy.request("OPTIONS", CHAT, headers={"Origin": "https://b.example", **asking})
        self.assertNotIn("Access-Control-Allow-Origin", other.headers)
        refused = proxy.chat(headers={"Origin": PAGE})
        self.assertEqual(
            (refused.status, refused.headers["Access-Control-Allow-Origin"]), (401, PAGE)
        )

    def test_a_listed_page_may_use_the_held_key(self):
        self.assertEqual(
            statuses(self.start("--cors-origins", PAGE, env=HELD), {"Origin": PAGE}), {200}
        )


class Headers(Case):
    HOP_BY_HOP = {"Connection": "X-Hop", "X-Hop": "1", "Keep-Alive": "timeout=9", "Upgrade": "h2c"}

    def test_all_go_up_but_hop_by_hop_ones_host_and_cookies(self):
        kept = {
            "OpenAI-Project": "p",
            "X-Client-Request-Id": "r",
            "X-Empty": "",
            "User-Agent": "app",
        }
        dropped = {**self.HOP_BY_HOP, "Cookie": "a=b", "TE": "trailers", "Proxy-Authorization": "x"}
        self.assertEqual(statuses(self.start(), {**kept, **dropped}), {200})
        for call in self.upstream.requests:
            self.assertEqual({name: call.headers[name] for name in kept}, kept)
            self.assertEqual([name for name in dropped if name in call.headers], [])
            self.assertEqual(call.headers.get_all("Host"), [f"127.0.0.1:{self.upstream.port}"])

    def test_hop_by_hop_ones_do_not_come_down(self):
        headers = {**self.HOP_BY_HOP, "openai-processing-ms": "5"}
        self.upstream.default = lambda call: call.answer(response("Hi"), headers)
        for reply in both_routes(self.start()):
            self.assertEqual(reply.headers["openai-processing-ms"], "5")
            self.assertFalse({"X-Hop", "Keep-Alive", "Upgrade"} & set(reply.headers))

    def test_a_fields_name_cannot_add_a_header(self):
        message = {**user("Hi"), "x\r\nX-Added: 1\r\n\r\n": "value"}
        reply = self.start().chat(messages=[message])
        self.assertEqual((reply.text, reply.headers["X-Added"]), ("Hello there", None))
        self.assertEqual(list(reply.changes.values()), ["dropped"])

    def test_ambiguous_framing_is_refused_and_ends_the_connection(self):
        body = as_bytes(chat_request())
        length = b"Content-Length: %d" % len(body)
        heads = [
            length + b"\r\nTransfer-Encoding: chunked",
            length + b"\r\nContent-Length: 3",
            length.replace(b":", b" :"),
            length.replace(b": ", b": +"),
            b"Content-Length: -1",
            b"Content-Length: 99999999999999999999999",
            b"Transfer-Encoding: gzip, chunked",
            b"Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
            length + b"\r\nHost: second",
            length + b"\r\nBad(Name): 1",
        ]
        proxy = self.start()
        for path in CHAT, "/v1/files":
            for head in heads:
                with self.subTest(path=path, head=head), proxy.connect() as client:
                    client.raw(b"POST %s HTTP/1.1\r\nHost: a\r\n%s\r\n\r\n" % (path.encode(), head))
                    self.assertRegex(client.reader.read(), rb"^HTTP/1.1 (400|413|501) ")
        self.assertEqual(self.upstream.connections, [])

    def test_a_bare_cr_or_a_folded_line_is_refused_or_becomes_a_space(self):
        proxy = self.start()
        for value in "a\rX-Added: 1", "a\r\n X-Added: 1", "a\r\n b":
            with self.subTest(value):
                status = proxy.get("/v1/models", {"X-Note": value}).status
                if status != 400:
                    self.assertEqual(
                        self.upstream.last.headers.get("X-Note", "").split(), value.split()
                    )


class Destinations(Case):
    def test_no_path_leaves_the_upstreams_base(self):
        other = self.new_upstream()
        proxy = self.start()
        climbs = ["..", "%2e%2e", ".%2E", "x%2f..%2f..", "%252e%252e", "..%5c", "..;", "..%00"]
        for target in [*(f"/v1/{each}/admin" for each in climbs), f"{other.url}/models", "models"]:
            with self.subTest(target):
                self.assertEqual(proxy.get(target).status, 400)
        for stored in "chatcmpl-..", "chatcmpl-%2e%2e", "chatcmpl-..-one-of-n", "..-one-of-n":
            self.assertIn(proxy.request("DELETE", f"{CHAT}/{stored}").status, (400, 404))
        self.assertEqual(self.upstream.requests, [])
        proxy.get(f"//127.0.0.1:{other.port}/models")
        self.assertEqual(other.connections, [])

    def test_a_redirect_is_not_followed(self):
        other = self.new_upstream()
        self.upstream.default = rejecting("", 307, {"Location": f"{other.url}/responses"})
        translated, relayed = both_routes(self.start(env=HELD))
        self.assertEqual(relayed.status, 307)
        self.assertTrue(translated.error and translated.status >= 300)
        self.assertEqual(other.connections, [])

    def test_a_url_in_a_request_is_not_fetched(self):
        other = self.new_upstream()
        image = {"type": "image_url", "image_url": {"url": f"{other.origin}/a.png"}}
        self.assertEqual(self.start().chat([image]).status, 200)
        self.assertIn(other.origin, json.dumps(self.upstream.last.json))
        self.assertEqual(other.connections, [])

    def test_only_http_and_https_are_upstreams(self):
        done = run("serve", "--check-config", "--upstream", f"file://{self.folder}")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("http", done.stderr)

    def test_a_proxy_pointed_at_itself_says_so(self):
        address = f"127.0.0.1:{self.upstream.port}"
        done = run("serve", "--check-config", "--listen", address, "--upstream", self.upstream.url)
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, "itself|own address")

    def test_a_loop_through_another_proxy_is_broken(self):
        first = self.start(config="")
        second = self.start(upstream=first.url)
        self.write("config.ini", f"[model *]\nchat = all\nupstream = {second.url}")
        first.reload()
        self.assertIn("itself", self.assert_error(first.chat(), 508))

    def test_a_second_instance_on_the_same_port_fails(self):
        proxy = self.start()
        done = run("serve", "--listen", f"127.0.0.1:{proxy.port}", "--upstream", self.upstream.url)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(str(proxy.port), done.stderr)
        self.assert_recovers(proxy)
