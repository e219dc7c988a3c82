"""`chat2responses check`: the summary, the strict-schema lint and the rewrite."""

import contextlib
import json
import os
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.environ.get("C2R_TEST_BIN", "build/chat2responses")
CORPUS = Path("../shared/corpus/chat-requests.jsonl")
STRING = {"type": "string"}
TUPLE = {"type": "array", "prefixItems": [STRING, {"type": "integer"}], "items": STRING}
ZOD_EMAIL = r"^(?!\.)(?!.*\.\.)[a-z.]+@[a-z.]+$"
IN_FORMAT = "$.response_format.json_schema.schema"


def check(text, *flags):
    command = [PROGRAM, "check", *flags, "-"]
    return subprocess.run(command, input=text, env={}, capture_output=True, text=True, timeout=120)


def request(**fields):
    return {"model": "m", "messages": [{"role": "user", "content": "hi"}], **fields}


def lines(*requests):
    return "".join(
        (each if isinstance(each, str) else json.dumps(each)) + "\n" for each in requests
    )


def findings(text, *flags):
    return [
        json.loads(line) for line in check(text, "--json", "--each", *flags).stdout.splitlines()
    ]


def fates(text, *flags):
    return [(each["kind"], each.get("field")) for each in findings(text, *flags)]


@contextlib.contextmanager
def config_file(text):
    """Yields the flags that load it."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        yield "--config", file.name


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def with_format(schema, strict=True, **fields):
    wanted = {"name": "answer", "strict": strict, "schema": schema}
    return request(response_format={"type": "json_schema", "json_schema": wanted}, **fields)


def problems(schema, kind="schema-error", **fields):
    found = findings(lines(with_format(schema, **fields)))
    return [
        (each["rule"], each["path"].removeprefix(IN_FORMAT))
        for each in found
        if each["kind"] == kind
    ]


def nested(levels):
    return closed(a=nested(levels - 1)) if levels else STRING


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


class Tally(unittest.TestCase):
    def test_counts_each_fate_with_its_lines(self):
        done = check(
            lines(
                "{oops",
                request(seed=1),
                request(seed=2, stop="x"),
                "",
                request(logit_bias={"1": 5}, seed=3),
                request(),
                request(messages=7),
            ),
            "--json",
            "--chat-endpoint=off",
        )
        summary = json.loads(done.stdout)
        self.assertEqual(done.returncode, 1)
        self.assertEqual(
            [(each["kind"], each.get("field"), each["lines"]) for each in summary["findings"]],
            [
                ("bad-line", None, [1]),
                ("invalid", "messages", [7]),
                ("refused", "logit_bias", [5]),
                ("dropped", "seed", [2, 3, 5]),
                ("emulated", "stop", [3]),
            ],
        )
        counts = [
            summary[key] for key in ("requests", "unchanged", "changed", "failing", "bad_lines")
        ]
        self.assertEqual(counts, [5, 1, 2, 2, 1])

    def test_the_example_passes_and_the_manual_shows_its_output(self):
        done = check(Path("config/example-requests.jsonl").read_text())
        self.assertEqual(done.returncode, 0)
        self.assertIn(done.stdout, Path("docs/check.md").read_text())

    def test_follows_the_loss_policy_and_rules(self):
        text = lines(request(logit_bias={"1": 5}))
        for policy, kind, status in (
            ("default", "chat", 0),
            ("refuse", "refused", 1),
            ("drop", "dropped", 0),
            ("chat", "chat", 0),
        ):
            self.assertEqual([each["kind"] for each in findings(text, "--on-loss", policy)], [kind])
            self.assertEqual(check(text, "--on-loss", policy).returncode, status)
        with config_file("[model m]\ndrop = logit_bias") as config:
            self.assertEqual(fates(text, *config), [("dropped", "logit_bias")])

    def test_says_what_stays_on_chat_and_why(self):
        text = lines(request(logit_bias={"1": 5}, seed=1, stop="x"), request(logprobs=True))
        [found] = findings(text)
        self.assertEqual((found["line"], found["kind"], found["field"]), (1, "chat", "logit_bias"))
        self.assertIn("no equivalent", found["message"])
        self.assertIn("\n1 would stay on the Chat endpoint.\n", check(text).stdout)
        self.assertEqual(fates(text, "--server", "llama.cpp"), [("chat", "logprobs")])
        off = fates(text, "--server", "llama.cpp", "--chat-endpoint", "off")
        self.assertEqual(off, [("refused", "logprobs")])
        with config_file("[model m]\nchat = all") as config:
            self.assertEqual(fates(text, *config), fates(text))

    def test_options_that_contradict_each_other_are_refused(self):
        done = check(lines(request()), "--on-loss", "chat", "--chat-endpoint", "off")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("chat-endpoint is off", done.stderr)

    def test_says_what_a_rename_may_cost(self):
        text = lines(
            request(temperature=0, top_p=1, max_tokens=256, logit_bias={"1": 5}),
            request(logprobs=True, presence_penalty=1),
            request(model="other", temperature=0, max_tokens=256, logprobs=True),
        )
        with config_file("[model m]\nrename = new\nreasoning-allowance = 500") as config:
            self.assertCountEqual(
                fates(text, *config),
                [
                    *[("renamed", "model")] * 2,
                    ("may-drop", "temperature"),
                    *[("added", "reasoning_effort")] * 2,
                    ("dropped", "logit_bias"),
                    ("may-fail", "logprobs"),
                    ("may-drop", "presence_penalty"),
                ],
            )
            self.assertIn(
                ("may-fail", "temperature"),
                fates(lines(request(temperature=0)), *config, "--on-loss=refuse"),
            )
            done = check(text, *config)
        self.assertEqual(done.returncode, 0)
        self.assertNotIn("would fail", done.stdout)
        self.assertIn("up to 500 more on reasoning", done.stdout)
        self.assertIn("2 would go to another model: 2 may lose a field and 1 may fail", done.stdout)

    def test_a_request_with_unknown_fields_is_not_unchanged(self):
        text = lines(request(temprature=0, unset=None), request())
        self.assertEqual(fates(text), [("unknown", "temprature")])
        summary = json.loads(check(text, "--json").stdout)
        self.assertEqual((summary["unchanged"], summary["with_unknown_fields"]), (1, 1))

    def test_an_expected_answer_is_no_field_of_the_request(self):
        self.assertEqual(fates(lines(request(ideal="yes"))), [])

    def test_a_long_file_is_counted_in_full(self):
        text = lines(request(seed=1)) * 100_000
        [seed] = json.loads(check(text, "--json").stdout)["findings"]
        self.assertEqual(
            (seed["count"], seed["lines"][-1], seed["more_lines"]), (100_000, 1000, True)
        )

    def test_many_warnings_hide_no_error(self):
        noisy = [with_format(closed(a={**STRING, f"x{n}": 1})) for n in range(400)]
        summary = json.loads(check(lines(*noisy, with_format(STRING)), "--json").stdout)
        self.assertEqual(summary["findings"][0]["rule"], "root-object")
        self.assertEqual(sum(each["count"] for each in summary["findings"]), 401)

    def test_an_empty_file_is_not_a_pass(self):
        done = check("\n")
        self.assertEqual(done.returncode, 2)
        self.assertIn("no requests", done.stderr)

    def test_text_from_the_file_cannot_steer_the_terminal(self):
        text = lines(with_format(closed(a={**STRING, "\x1b[2J\x9b": 1})))
        for flags in [], ["--each"]:
            output = check(text, *flags).stdout
            self.assertIn("[2J", output)
            self.assertNotRegex(output, "[\x1b\x9b]")

    @unittest.skipUnless(CORPUS.exists(), f"{CORPUS} is not here")
    def test_agrees_with_openai_on_recorded_schemas(self):
        found = findings(CORPUS.read_text())
        flagged = [each for each in found if each["kind"] in ("schema-error", "bad-line")]
        self.assertEqual(
            [(each["line"], each["rule"]) for each in flagged], [(264, "not-required")]
        )


class Lint(unittest.TestCase):
    def test_names_each_rule_and_its_path(self):
        for schema, rule, path in [
            ({"type": "object", "properties": {}}, "additional-properties", ""),
            ({**closed(), "additionalProperties": STRING}, "additional-properties", ""),
            ({**closed(b=STRING), "required": []}, "not-required", ".properties.b"),
            ({**closed(), "required": ["b"]}, "required-unknown", ".required"),
            ({"oneOf": [STRING]}, "unsupported-keyword", ".oneOf"),
            (
                {"type": "array", "items": STRING, "uniqueItems": True},
                "unsupported-keyword",
                ".uniqueItems",
            ),
            ({**STRING, "format": "uri"}, "unsupported-format", ".format"),
            (
                {"anyOf": [STRING, {"type": "array", "items": {}}]},
                "missing-type",
                ".anyOf[1].items",
            ),
            ({"type": "array"}, "missing-items", ""),
            ({"type": "text"}, "malformed", ".type"),
            (ref("none"), "bad-ref", ".$ref"),
            ({"$ref": "#", "description": "d"}, "ref-siblings", ""),
            ({**STRING, "pattern": ZOD_EMAIL}, "pattern-lookaround", ".pattern"),
            ({**STRING, "pattern": r"[a\]]\\(?<=x)"}, "pattern-lookaround", ".pattern"),
            ({**STRING, "enum": ["a", '15"']}, "bad-literal", ".enum"),
            ({**STRING, "const": "a\nb"}, "bad-literal", ".const"),
            ({"type": "array", "prefixItems": [STRING]}, "missing-items", ""),
            ({**TUPLE, "prefixItems": [{}]}, "missing-type", ".prefixItems[0]"),
        ]:
            with self.subTest(schema):
                self.assertEqual(problems(closed(a=schema)), [(rule, ".properties.a" + path)])
                in_definition = {**closed(a=ref("d")), "$defs": {"d": schema}}
                self.assertEqual(problems(in_definition), [(rule, ".$defs.d" + path)])

    def test_passes_what_only_looks_like_a_rejected_schema(self):
        for schema in [
            TUPLE,
            {**STRING, "pattern": r"^\(?=[(?!](?:a)(?<name>b)$"},
            {**STRING, "enum": ["it's", r"a\n"], "description": '"a"\n'},
        ]:
            self.assertEqual(findings(lines(with_format(closed(a=schema)))), [])

    def test_a_reference_may_lead_into_a_list(self):
        def into(place):
            return closed(a={"anyOf": [STRING] * 3}, b={"$ref": f"#/properties/a/anyOf/{place}"})

        self.assertEqual([len(problems(into(place))) for place in range(4)], [0, 0, 0, 1])

    def test_property_names_are_not_keywords(self):
        self.assertEqual(
            problems(closed(allOf=STRING, type=STRING, properties=closed(required=STRING))), []
        )

    def test_only_strict_schemas_are_linted_and_tools_are_too(self):
        self.assertEqual(problems(STRING, strict=False), [])
        function = {"name": "f", "parameters": {"anyOf": [closed()]}}
        tools = [
            {"type": "function", "function": each}
            for each in (function, {**function, "strict": True})
        ]
        [found] = findings(lines(request(tools=tools)))
        self.assertEqual((found["schema"], found["path"]), ("f", "$.tools[1].function.parameters"))

    def test_an_undocumented_keyword_only_warns(self):
        schema = closed(a={**STRING, "default": "x"})
        self.assertEqual(
            problems(schema, "schema-warning"), [("unknown-keyword", ".properties.a.default")]
        )
        self.assertEqual(check(lines(with_format(schema))).returncode, 0)

    def test_fine_tuned_models_lack_constraints(self):
        schema = closed(a={**STRING, "pattern": "x"})
        self.assertEqual((len(problems(schema)), len(problems(schema, model="ft:m"))), (0, 1))

    def test_limits_are_exact(self):
        def enum(values):
            return closed(a={**STRING, "enum": values})

        def chain(levels):
            links = {
                str(n): closed(a=ref(n + 1) if n < levels else STRING) for n in range(2, levels + 1)
            }
            return {**closed(a=ref(2)), "$defs": links}

        for make, most, rule in [
            (nested, 10, "depth-limit"),
            (chain, 10, "depth-limit"),
            (lambda n: closed(**{f"p{at}": STRING for at in range(n)}), 5000, "size-limit"),
            (lambda n: enum([str(at) for at in range(n)]), 1000, "size-limit"),
            (lambda n: enum(["é" * (n - 1)]), 120_000, "size-limit"),
            (lambda n: enum(["x"] * 250 + ["y" * (n - 250)]), 15_000, "size-limit"),
        ]:
            with self.subTest(rule=rule, most=most):
                self.assertEqual(problems(make(most)), [])
                self.assertEqual([found for found, _ in problems(make(most + 1))], [rule])

    def test_recursion_is_allowed_however_tangled(self):
        self.assertEqual(problems(closed(children={"type": "array", "items": {"$ref": "#"}})), [])
        web = {str(n): closed(**{f"p{to}": ref(to) for to in range(40)}) for n in range(40)}
        self.assertEqual(problems({**closed(a=ref(0)), "$defs": web}), [])


class Rewrite(unittest.TestCase):
    def rewritten(self, schema):
        done = check(json.dumps(schema), "--strict-schema")
        self.assertEqual(done.returncode, 0, done.stderr)
        again = check(done.stdout, "--strict-schema")
        self.assertEqual((again.stdout, again.stderr), (done.stdout, ""))
        return json.loads(done.stdout)

    def test_keeps_key_order_and_numbers(self):
        schema = {
            "required": ["a"],
            "properties": {"z": STRING, "a": {"maximum": 2**64 + 1, "type": "integer"}},
            "type": "object",
        }
        expected = {**schema, "required": ["z", "a"], "additionalProperties": False}
        expected["properties"] = {**schema["properties"], "z": {"type": ["string", "null"]}}
        self.assertEqual(json.dumps(self.rewritten(schema)), json.dumps(expected))

    def test_optional_becomes_nullable(self):
        null = {"type": "null"}
        for before, after in [
            ({"type": ["string", "null"]}, {"type": ["string", "null"]}),
            ({"enum": ["x"]}, {"type": ["string", "null"], "enum": ["x", None]}),
            ({**STRING, "const": "x"}, {"type": ["string", "null"], "enum": ["x", None]}),
            ({"oneOf": [STRING]}, {"anyOf": [STRING, null]}),
            ({"anyOf": [null, STRING], "default": None}, {"anyOf": [null, STRING]}),
            ({"$ref": "#"}, {"anyOf": [{"$ref": "#"}, null]}),
            (
                {"allOf": [{"$ref": "#"}], "title": "t"},
                {"anyOf": [{"$ref": "#"}, null], "title": "t"},
            ),
        ]:
            with self.subTest(before):
                self.assertEqual(self.rewritten({"properties": {"a": before}}), closed(a=after))

    def test_merges_all_of_and_a_root_reference(self):
        more = {"properties": {"b": {**STRING, "nullable": True}}, "required": ["b"]}
        definitions = {"base": closed(a=STRING), "both": {"allOf": [ref("base"), more]}}
        result = self.rewritten({**ref("both"), "$defs": definitions})
        both = closed(a=STRING, b={"type": ["string", "null"]})
        self.assertEqual(result, {**both, "$defs": {**definitions, "both": both}})

    def test_mends_what_openai_is_known_to_reject(self):
        places = TUPLE["prefixItems"]
        pair = {**TUPLE, "items": {"anyOf": places}, "maxItems": 2}
        for before, after in [
            ({"$ref": "#", "description": "d"}, {"anyOf": [{"$ref": "#"}], "description": "d"}),
            ({"$ref": "#", "type": "object"}, {"anyOf": [{"$ref": "#"}]}),
            ({**STRING, "format": "email", "pattern": ZOD_EMAIL}, {**STRING, "format": "email"}),
            (
                {"description": "Size.", "enum": ['15"', None]},
                {"type": ["string", "null"], "description": 'Size. One of: ["15\\"",null]'},
            ),
            ({"const": "a\nb"}, {**STRING, "description": 'Exactly: "a\\nb"'}),
            (TUPLE, TUPLE),
            ({"type": "array", "prefixItems": places, "maxItems": 2}, pair),
            ({"type": "array", "prefixItems": places, "items": False}, pair),
            ({"type": "array", "items": places}, pair),
        ]:
            with self.subTest(before):
                self.assertEqual(self.rewritten(closed(a=before)), closed(a=after))

    def test_tuples_in_tuples_cannot_grow_without_bound(self):
        schema = STRING
        for _ in range(60):
            schema = {"type": "array", "prefixItems": [schema]}
        done = check(json.dumps(closed(a=schema)), "--strict-schema")
        self.assertEqual((done.returncode, done.stdout), (2, ""))

    def test_says_what_is_lost(self):
        done = check(json.dumps(closed(a={**STRING, "not": {"const": ""}})), "--strict-schema")
        self.assertEqual(json.loads(done.stdout), closed(a=STRING))
        self.assertIn("$.properties.a.not: removed", done.stderr)

    def test_fails_on_what_has_no_strict_form(self):
        for schema, status, cause in [
            (closed(a={"type": "object", "additionalProperties": STRING}), 1, "array of objects"),
            (closed(a={"type": "object"}), 1, "$.properties.a"),
            ({"type": "array", "items": STRING}, 1, "root"),
            (closed(a={"allOf": [{"$ref": "#"}, closed()]}), 2, "endless"),
            (request(), 2, "not a JSON Schema"),
        ]:
            done = check(json.dumps(schema), "--strict-schema")
            self.assertEqual(done.returncode, status)
            self.assertIn(cause, done.stderr)


class Cost(unittest.TestCase):
    def assert_linear(self, make, *flags):
        """Ten times the input may take 30 times the CPU; quadratic work takes nearly 100 times."""

        def seconds(size):
            text = make(size)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            self.assertLess(check(text, *flags).returncode, 2)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

        self.assertLess(seconds(50_000), 30 * seconds(5_000))

    def test_references_to_places_in_a_list(self):
        def make(size):
            last = {"$ref": f"#/properties/a/anyOf/{size - 1}"}
            return lines(
                with_format(closed(a={"anyOf": [STRING] * size}, b={"anyOf": [last] * size}))
            )

        self.assert_linear(make)

    def test_an_enum_repeated_in_all_of(self):
        def make(size):
            parts = [{"enum": list(range(size))}] + [{"enum": [0]}] * size
            return json.dumps(closed(a={"allOf": parts}))

        self.assert_linear(make, "--strict-schema")

    def test_repeated_keywords(self):
        def make(size):
            repeats = '"required": [], ' * size + '"properties": {}, ' * size
            return lines(with_format(closed())).replace('"properties"', repeats + '"properties"')

        self.assert_linear(make)
