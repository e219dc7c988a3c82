"""`chat2responses compare` on recorded replies of both APIs."""

import unittest
from pathlib import Path

from support.comparing import CompareCase
from support.dual_api import DualApiServer, Raw, read_lines

CORPUS = Path("../shared/corpus")

# Model-labelled, by reading both recordings of each pair. Pairs in neither table differ in wording
# alone.
TAGS = {("json-value", f"$.tags[{index}]") for index in range(3)}
CALL_OR_TEXT = {("tool-name", ""), ("finish-reason", "")}
STRUCTURAL = {
    "exclusiveMinimumToolParam/response": CALL_OR_TEXT,
    "jsonSchemaFormatParam/response": {("json-value", "$.created_at")},
    "jsonSchemaMinMaxItemsParam/response": TAGS,
    "jsonSchemaMinMaxItemsParam/response-streaming": TAGS,
    "jsonSchemaMinimumMaximumParam/response": {("json-value", "$.score")},
    "jsonSchemaMinimumMaximumParam/response-streaming": {("json-value", "$.score")},
    "parallelToolCallsDisabledParam/response": {("tool-arguments", "get_weather $.location")},
    "parallelToolCallsRequest/response-streaming": CALL_OR_TEXT,
    "systemMessageArrayContent/response": {("finish-reason", "")},
    "systemMessageArrayContent/response-streaming": {("finish-reason", "")},
    "textFormatJsonObjectParam/response": {("json-value", "$.status"), ("json-value", "$.a")},
    "toolChoiceRequiredParam/response": {("tool-arguments", "get_weather $.location")},
}
SAME = {
    "jsonSchemaFormatParam/response-streaming",
    "jsonSchemaPrefixItemsParam/response",
    "jsonSchemaPrefixItemsParam/response-streaming",
    "multimodalRequest/response",
    "reasoningEffortLowParam/response",
    "reasoningEffortMinimalParam/response",
    "reasoningEffortMinimalParam/response-streaming",
    "reasoningEffortNoneParam/response-streaming",
    "reasoningRequestTruncated/response",
    "reasoningRequestTruncated/response-streaming",
    "textFormatJsonSchemaParam/response",
    "textFormatJsonSchemaWithDescriptionParam/response",
    "textFormatJsonSchemaWithDescriptionParam/response-streaming",
    "toolCallRequest/response",
    "toolCallRequest/response-streaming",
    "toolChoiceRequiredParam/response-streaming",
}


@unittest.skipUnless(CORPUS.exists(), f"{CORPUS} is not there")
class RecordedPairs(CompareCase):
    def test_shows_the_structural_differences_and_no_others(self):
        recorded = {
            side: {line["pair"]: line for line in read_lines(CORPUS / name) if "pair" in line}
            for side, name in [("old", "chat-replies.jsonl"), ("new", "responses-replies.jsonl")]
        }

        def replay(call):
            line = recorded[call.side][call.model]
            kind = "text/event-stream" if call.body.get("stream") else "application/json"
            return Raw(line["status"], line["body"], {"Content-Type": kind})

        self.write({**line["request"], "model": pair} for pair, line in recorded["old"].items())
        self.compare(DualApiServer(self, replay).url, 1)
        results = {result["request"]["model"]: result for result in self.results()}
        self.assertLess(SAME | set(STRUCTURAL), set(results))
        for pair, result in results.items():
            with self.subTest(pair):
                found = {
                    (d["cause"], d["path"]) for d in result["differences"] if d["cause"] != "text"
                }
                self.assertEqual(found, STRUCTURAL.get(pair, set()))
                self.assertEqual(result["verdict"], "same" if pair in SAME else "differs")
