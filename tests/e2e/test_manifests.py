"""The variables and example rules of the Kubernetes manifests are ones that the proxy accepts."""

import re
from pathlib import Path

from harness import Case
from support.program import run

MANIFESTS = sorted(Path("docker/kubernetes").glob("*.yaml"))


class Manifests(Case):
    def localised(self, text):
        """With the mounted files in the test's folder, and the test's upstream for every server."""
        text = re.sub(r"/(?:etc|run)/[\w/]+/([\w.]+)", rf"{self.folder}/\1", text)
        return re.sub(r"https?://[\w.:]+/v1", self.upstream.url, text)

    def test_each_is_valid_with_its_examples_switched_on(self):
        self.assertEqual(len(MANIFESTS), 2)
        for secret in "vllm", "openai", "clients", "password":
            self.write(secret, "0123456789abcdef\n")
        for path in MANIFESTS:
            with self.subTest(path.name):
                text = self.localised(path.read_text())
                self.write("rules.ini", "".join(re.findall(r"^    ;(.*\n)", text, re.MULTILINE)))
                variables = dict(re.findall(r'name: (C2R_\w+), value: "?(.*?)"? }', text))
                of_image = {"C2R_LISTEN": "0.0.0.0:8080", "C2R_UPSTREAM": self.upstream.url}
                done = run("serve", "--check-config", env=of_image | variables)
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                self.assertIn("with 3 rules", done.stdout)
                port = variables["C2R_METRICS_LISTEN"].removeprefix(":")
                self.assertIn(f'prometheus.io/port: "{port}"', text)
                self.assertIn(f"containerPort: {port}", text)
