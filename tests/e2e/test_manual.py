"""The man page, whose section on the commands is the program's own help."""

import os
import re
import unittest
from pathlib import Path

from support.program import run

PAGE = Path("config/chat2responses.1.in")
COMMANDS = re.compile(r"(?<=\n\.SH COMMANDS\n).*?(?=\.SH )", re.DOTALL)


class Manual(unittest.TestCase):
    def test_it_has_every_option_of_every_command(self):
        commands = re.findall(r"^  ([a-z]+)", run("--help").stdout, re.MULTILINE)
        self.assertIn("serve", commands)
        sections = [run(command, "--help=man").stdout for command in commands]
        for command, section in zip(commands, sections, strict=True):
            flags = re.findall(r"^  (--[a-z-]+)", run(command, "--help").stdout, re.MULTILINE)
            self.assertTrue(flags, command)
            for flag in flags:
                self.assertIn(f".B {flag}", section.replace("\\-", "-"))
        current = "".join(sections)
        if os.environ.get("UPDATE_DOCS"):
            PAGE.write_text(COMMANDS.sub(lambda _: current, PAGE.read_text(), count=1))
        advice = "Run UPDATE_DOCS=1 scripts/test -R manual"
        self.assertEqual(COMMANDS.search(PAGE.read_text())[0], current, advice)
