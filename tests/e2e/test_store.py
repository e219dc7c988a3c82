"""The connection to a real store: credentials, TLS, failures, and what the store gets to see."""

from harness import Case
from support.bodies import WEATHER_TOOL, call_item, reasoning_item, response, user
from support.certificates import authority, certificate
from support.program import run
from support.redis import Redis
from support.waiting import PATIENCE, wait_for

CALLER = {"Authorization": "Bearer alice"}
FAILING = "is failing"


class Store(Case):
    def new_store(self, **options):
        store = Redis(**options)
        self.addCleanup(store.kill)
        return store

    def replica(self, url, *flags, timeout=f"{PATIENCE:.0f}s", **options):
        return self.start("--carry-store", url, "--carry-store-timeout", timeout, *flags, **options)

    def first_turn(self, proxy, reasoning="private thoughts"):
        """Returns the history that answers the model's call."""
        call_id = f"call_{len(self.upstream.requests)}"
        self.upstream.script(response(reasoning_item(reasoning), call_item(call_id=call_id)))
        message = proxy.chat("Weather?", CALLER, tools=[WEATHER_TOOL]).message
        result = {"role": "tool", "tool_call_id": call_id, "content": "Sunny"}
        return [user("Weather?"), message, result]

    def carried(self, proxy, history):
        reply = proxy.chat(messages=history, tools=[WEATHER_TOOL], headers=CALLER)
        self.assertEqual(reply.text, "Hello there")
        items = self.upstream.last.json["input"]
        return [item["encrypted_content"] for item in items if item["type"] == "reasoning"]

    def assert_shared(self, url, *flags, reasoning="private thoughts", **options):
        first, second = (self.replica(url, *flags, **options) for _ in range(2))
        for replica in (first, second):
            replica.wait_metric("carry_store_up", 1)
        self.assertTrue(self.carried(second, self.first_turn(first, reasoning)) == [reasoning])
        self.assertNotIn(FAILING, first.log + second.log)

    def assert_unusable(self, proxy, cause):
        proxy.wait_log(cause)
        self.assertEqual(proxy.metric("carry_store_up"), 0)
        self.assertEqual(self.carried(proxy, self.first_turn(proxy)), ["private thoughts"])
        self.assertEqual(proxy.log.count(FAILING), 1)

    def test_the_store_sees_no_content_and_its_entries_expire_after_their_last_use(self):
        store = self.new_store()
        history = self.first_turn(self.replica(store.url, "--carry-age", "1h"))
        [name] = store.command("KEYS", "*")
        self.assertRegex(name, rb"^c2r:\{carry\}[0-9a-f]{32}$")
        self.assertNotRegex(store.command("GET", name), rb"private|alice|call_|reasoning")
        self.assertTrue(0 < store.command("TTL", name) <= 3600)
        self.carried(self.replica(store.url, "--carry-age", "2h"), history)
        self.assertTrue(3600 < store.command("TTL", name) <= 7200)

    def test_a_changed_entry_is_a_miss(self):
        store = self.new_store()
        history = self.first_turn(self.replica(store.url))
        [name] = store.command("KEYS", "*")
        store.command("SETRANGE", name, 20, "other bytes")
        self.assertEqual(self.carried(self.replica(store.url), history), [])

    def test_tls_with_a_password_and_megabytes_of_reasoning(self):
        store = self.new_store(password="open sesame", tls=True)
        password = self.write("password", "open sesame\r\n")
        flags = "--carry-store-ca-file", authority(), "--carry-store-password-file", password
        self.assert_shared(store.url, *flags, reasoning="0123456789" * 190_000)

    def test_a_user_with_only_the_documented_rights_in_a_database_of_its_own(self):
        store = self.new_store(password="other")
        rights = "~c2r:* +get +set +pexpire +asking +select"
        store.command("ACL", "SETUSER", "app", "on", ">sesame", *rights.split())
        url = f"redis://app@localhost:{store.port}/3"
        self.assert_shared(url, env={"C2R_CARRY_STORE_PASSWORD": "sesame"})
        self.assertEqual(store.command("DBSIZE", database=3), 1)

    def test_a_certificate_must_be_trusted_current_and_for_the_host(self):
        trust = "--carry-store-ca-file", authority()
        for presented, flags in [
            (certificate(), ()),
            (certificate(expired=True), trust),
            (certificate("DNS:other.example"), trust),
        ]:
            with self.subTest(presented=presented):
                proxy = self.replica(self.new_store(tls=presented).url, *flags)
                self.assert_unusable(proxy, "certificate")

    def test_a_wrong_password_is_named_but_not_shown_and_a_reload_mends_it(self):
        store = self.new_store(password="sesame")
        self.assert_unusable(self.replica(store.url), "NOAUTH")
        password = self.write("password", "barley")
        proxy = self.replica(store.url, "--carry-store-password-file", password)
        self.assert_unusable(proxy, "WRONGPASS")
        password.write_text("sesame")
        proxy.reload()
        proxy.wait_metric("carry_store_up", 1)
        self.assertNotRegex(proxy.log, "barley|sesame")

    def test_a_password_in_the_url_is_refused_and_not_shown(self):
        flags = "--upstream", self.upstream.url, "--carry-store", "redis://:sesame@127.0.0.1:1"
        done = run("serve", "--check-config", *flags)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("must not hold the password", done.stderr)
        self.assertNotIn("sesame", done.stderr)

    def test_an_outage_is_logged_once_at_each_end(self):
        store = self.new_store()
        first, second = self.replica(store.url), self.replica(store.url)
        store.kill()
        first.wait_metric("carry_store_up", 0)
        self.assertEqual(self.carried(second, self.first_turn(first)), [])
        self.assertEqual(second.metric("carry_store_failures_total"), 1)
        store.start()
        for proxy in first, second:
            proxy.wait_log("works again")
            self.assertEqual(proxy.log.count(FAILING), 1)
        self.assertEqual(self.carried(second, self.first_turn(first, "later")), ["later"])

    def test_a_frozen_store_is_a_miss_and_is_then_disconnected(self):
        store = self.new_store()
        history = self.first_turn(self.replica(store.url))
        proxy = self.replica(store.url, timeout="45ms")
        store.freeze()
        self.assertEqual(self.carried(proxy, history), [])
        proxy.wait_log("carry-store-timeout")
        proxy.wait_metric("carry_store_up", 0)
        store.thaw()
        wait_for(lambda: self.carried(proxy, history), "the store to be used again")

    def test_the_proxy_starts_without_waiting_until_a_silent_store_is_given_up(self):
        store = self.new_store()
        store.freeze()
        proxy = self.replica(store.url, "--threads", "4")
        self.assertEqual(proxy.chat().text, "Hello there")
        store.thaw()
        proxy.wait_metric("carry_store_up", 1)
        self.assertNotIn(FAILING, proxy.log)
