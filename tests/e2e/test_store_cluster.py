"""A real three-shard cluster restores every turn, with no option to set."""

from harness import Case
from support.agent import Agent, answered
from support.bodies import WEATHER_TOOL, user
from support.certificates import authority, certificate
from support.redis import Cluster
from support.waiting import PATIENCE, wait_for

FAILING = "is failing"


class InCluster(Case):
    def setUp(self):
        super().setUp()
        self.agent = self.upstream.default = Agent()
        self.history = [user("Weather?")]

    def replica(self, url, *flags, **options):
        """It keeps nothing in memory, so each turn that it restores has come from the store."""
        store = "--carry-store", url, "--carry-store-timeout", f"{PATIENCE:.0f}s"
        return self.start(*store, "--carry-memory", 1, "--threads", 1, *flags, **options)

    def converse(self, *replicas, turns=4):
        for replica in replicas:
            replica.wait_metric("carry_store_up", 1)
        for turn in range(turns):
            self.agent.restored.clear()
            replica = replicas[turn % len(replicas)]
            reply = replica.chat(messages=self.history, tools=[WEATHER_TOOL], stream=turn % 2 == 0)
            self.assertEqual(self.agent.lost, [])
            self.assertEqual(len(self.agent.restored), len(self.history) // 2)
            self.history = answered(self.history, reply.message)

    def test_any_node_may_be_named(self):
        replicas = [self.replica(node.url) for node in Cluster(self.addCleanup).nodes]
        self.converse(*replicas, turns=20)
        self.assertNotIn(FAILING, "".join(replica.log for replica in replicas))

    def test_no_turn_is_missed_while_the_slot_moves_or_afterwards(self):
        cluster = Cluster(self.addCleanup, password="other")
        rights = "on >sesame ~c2r:* +get +set +pexpire +asking +select"  # as documented
        for node in cluster.nodes:
            node.command("ACL", "SETUSER", "app", *rights.split())
        replicas = [
            self.replica(
                node.url.replace("//", "//app@"), env={"C2R_CARRY_STORE_PASSWORD": "sesame"}
            )
            for node in (cluster.owner, cluster.others[0])
        ]
        for target in (*cluster.others, cluster.owner):
            self.converse(*replicas)
            cluster.begin_migration(target)
            cluster.migrate(target, 2)
            self.converse(*replicas)
            cluster.end_migration(target)
        self.converse(*replicas)
        self.assertNotIn(FAILING, "".join(replica.log for replica in replicas))

    def test_a_planned_failover_and_then_the_death_of_the_named_primary(self):
        cluster = Cluster(self.addCleanup)
        first, second = cluster.owner, cluster.add_replica()
        replicas = [self.replica(node.url) for node in (first, second, cluster.others[0])]
        self.converse(*replicas)

        second.command("CLUSTER", "FAILOVER")
        wait_for(lambda: first.command("ROLE")[0] == b"slave", "the failover")
        self.converse(*replicas)

        wait_for(lambda: first.command("DBSIZE") == second.command("DBSIZE"), "replication")
        second.kill()
        for replica in replicas:
            replica.wait_log(FAILING)
        self.assertEqual(replicas[1].chat().status, 200)
        wait_for(lambda: first.command("ROLE")[0] == b"master", "the election")
        cluster.nodes.remove(second)
        cluster.wait_until_whole()
        self.converse(*replicas)

    def test_a_node_that_is_known_by_its_address_needs_a_certificate_for_the_named_host(self):
        cluster = Cluster(self.addCleanup, password="sesame", tls=certificate("DNS:localhost"))
        url = f"rediss://localhost:{cluster.others[0].port}"
        flags = "--carry-store-ca-file", authority()
        password = {"C2R_CARRY_STORE_PASSWORD": "sesame"}
        self.converse(self.replica(url, *flags, env=password))

        other = certificate("DNS:other.example")
        cluster.owner.command(
            "CONFIG", "SET", "tls-cert-file", other.cert, "tls-key-file", other.key
        )
        proxy = self.replica(url, *flags, env=password)
        proxy.wait_log("certificate")
        self.assertEqual(proxy.metric("carry_store_up"), 0)
