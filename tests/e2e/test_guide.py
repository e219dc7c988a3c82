"""The rules that docs/migrating.md has its reader write and edit."""

import re
import subprocess
from pathlib import Path

from harness import Case
from support.program import run

GUIDE = Path("docs/migrating.md").read_text()


class Guide(Case):
    def test_each_edit_moves_what_it_says_and_leaves_other_models_on_chat(self):
        edits = re.findall(r"^cat >rules.ini.*?^END$|^sed .*?$", GUIDE, re.MULTILINE | re.DOTALL)
        steps = [("gpt-4o", 0, 0), ("gpt-4o", 3, 20), ("gpt-4-turbo", 100, 100)]
        for edit, (model, least, most) in zip(edits, steps, strict=True):
            with self.subTest(edit):
                subprocess.run(edit, shell=True, cwd=self.folder, check=True)
                proxy = self.start("--config", self.folder / "rules.ini")
                self.assertTrue(least <= self.moved(proxy, model) <= most)
                self.assertEqual(self.moved(proxy, "another"), 0)

    def moved(self, proxy, model):
        """How many of 100 conversations take the Responses endpoint."""
        replies = [proxy.chat(f"Question {number}", model=model) for number in range(100)]
        return sum(each.headers["X-Chat2Responses-Route"] == "responses" for each in replies)

    def test_each_fragment_is_valid(self):
        reasoning, servers, origins = re.findall(r"```ini\n(.*?)```", GUIDE, re.DOTALL)
        rules = re.sub(r"https?://\S+/v1", self.upstream.url, origins + servers + reasoning)
        config = self.write("rules.ini", rules)
        done = run("serve", "--check-config", "--config", config, "--upstream", self.upstream.url)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
