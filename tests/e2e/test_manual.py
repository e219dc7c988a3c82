"""The man page that the build leaves beside the program."""

import os
import re
import subprocess
import unittest
from pathlib import Path

PROGRAM = os.environ.get("C2R_TEST_BIN", "build/chat2responses")


def help_of(*command):
    return subprocess.check_output([PROGRAM, *command, "--help"], text=True)


class Manual(unittest.TestCase):
    def test_it_has_every_option_of_every_command(self):
        page = Path(f"{PROGRAM}.1").read_text().replace("\\-", "-")
        sections = {part.split()[0]: part for part in page.split(".SS chat2responses ")[1:]}
        commands = re.findall(r"^  ([a-z]+)", help_of(), re.MULTILINE)
        self.assertEqual(list(sections), commands)
        for command in commands:
            flags = re.findall(r"^  (--[a-z-]+)", help_of(command), re.MULTILINE)
            self.assertTrue(flags, command)
            for flag in flags:
                self.assertIn(f".B {flag}", sections[command])
