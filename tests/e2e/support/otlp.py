"""Decodes an OTLP export with OpenTelemetry's own definitions, which refuse what they do not know.

Run it as `python otlp.py CONTENT_TYPE < BODY` with a Python that has opentelemetry-proto. It prints
the export in OTLP's JSON form.
"""

import base64
import json
import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def convert_ids(export, convert):
    """OTLP's JSON has ids in hexadecimal, where protobuf's has them in base64."""
    for resource in export["resourceSpans"]:
        for scope in resource["scopeSpans"]:
            for span in scope["spans"]:
                for key in {"traceId", "spanId", "parentSpanId"} & set(span):
                    span[key] = convert(span[key])
    return export


def decode(content_type, body):
    message = ExportTraceServiceRequest()
    if content_type == "application/json":
        export = convert_ids(json.loads(body), lambda i: base64.b64encode(bytes.fromhex(i)))
        json_format.ParseDict(export, message)
    else:
        assert content_type == "application/x-protobuf", content_type
        message.ParseFromString(body)
        size = message.ByteSize()
        message.DiscardUnknownFields()
        assert message.ByteSize() == size == len(body), "a field is unknown, or is there twice"
    export = json_format.MessageToDict(message, use_integers_for_enums=True)
    return convert_ids(export, lambda i: base64.b64decode(i).hex())


if __name__ == "__main__":
    json.dump(decode(sys.argv[1], sys.stdin.buffer.read()), sys.stdout)
