"""`chat2responses translate`: the proxy's translation, offline."""

import json
import subprocess

from harness import Case
from support.comparing import PROGRAM

REQUEST = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
PART = {"type": "output_text", "text": "one two"}
RESPONSE = {
    "id": "resp_1",
    "status": "completed",
    "output": [{"type": "message", "content": [PART]}],
}
DELTA = 'data: {"type":"response.output_text.delta","delta":"one"}\n\n'
END = f"data: {json.dumps({'type': 'response.completed', 'response': RESPONSE})}\n\n"


def chunks_of(text):
    return [json.loads(line[6:]) for line in text.splitlines() if line.startswith("data: {")]


class Translate(Case):
    def translate(self, *arguments, given="", status=0):
        command = [PROGRAM, "translate", *arguments]
        done = subprocess.run(command, input=given, env={}, capture_output=True, encoding="utf-8")
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def test_a_request_from_a_file_or_standard_input(self):
        text = json.dumps({**REQUEST, "seed": 7}, indent=1)
        saved_on_windows = self.write("request.json", "\ufeff" + text.replace("\n", "\r\n"))
        message = {"type": "message", "role": "user", "content": "Hi"}
        for done in (
            self.translate("request", given=text),
            self.translate("request", saved_on_windows),
        ):
            self.assertEqual(
                json.loads(done.stdout), {"model": "m", "input": [message], "store": False}
            )
            self.assertEqual(done.stderr, "seed=dropped\n")

    def test_a_refused_request_prints_the_clients_error(self):
        given = json.dumps({**REQUEST, "seed": 7})
        done = self.translate("request", "--on-loss", "refuse", given=given, status=1)
        self.assertEqual(json.loads(done.stdout)["error"]["param"], "seed")
        self.assertIn("seed=refused", done.stderr)

    def test_an_object_gives_an_object(self):
        (choice,) = json.loads(self.translate("reply", given=json.dumps(RESPONSE)).stdout)[
            "choices"
        ]
        self.assertEqual(
            (choice["message"]["content"], choice["finish_reason"]), ("one two", "stop")
        )

    def test_a_stream_gives_chunks(self):
        printed = self.translate("reply", given=DELTA + END).stdout
        deltas = [chunk["choices"][0]["delta"].get("content") for chunk in chunks_of(printed)]
        self.assertEqual(deltas, ["", "one", " two", None])
        self.assertTrue(printed.endswith("data: [DONE]\n\n"))

    def test_a_cut_stream_ends_in_an_error(self):
        printed = self.translate("reply", given=DELTA, status=1).stdout
        self.assertEqual(chunks_of(printed)[-1]["error"]["code"], "upstream_interrupted")

    def test_the_request_shapes_the_reply(self):
        request = self.write("request.json", json.dumps({**REQUEST, "stop": " t"}))
        printed = self.translate("reply", "--request", request, given=DELTA + END).stdout
        self.assertEqual(json.loads(printed)["choices"][0]["message"]["content"], "one")

    def test_a_mistaken_command_line_names_the_cause(self):
        self.assertIn("'request' or 'reply'", self.translate("answer", status=2).stderr)
        missing = self.folder / "missing.json"
        self.assertIn("No such file", self.translate("request", missing, status=2).stderr)
