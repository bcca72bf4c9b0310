"""A stand-in for a Schema Registry, and Confluent's own serializers to write messages through it.

Set STREAMIDS_TEST_REGISTRY to a real registry's URL to run test_schema_registry.py against that.
"""

import json
import re
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext

from tests.formats import encoders


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        schemas = self.server.schemas
        subject = unquote(re.match(r"/subjects/([^/?]+)", self.path)[1])
        schemas.append(schema | {"subject": subject, "version": 1, "id": len(schemas) + 1})
        self.answer(200, schemas[-1])

    def do_GET(self):
        server, path = self.server, unquote(self.path.partition("?")[0])
        server.requests += 1
        if server.failure:
            return self.answer(server.failure, {"message": "not now"})
        if server.authorization != self.headers["Authorization"]:
            return self.answer(401, {"error_code": 401, "message": "Unauthorized"})
        for schema in server.schemas:
            if path in (f"/schemas/ids/{schema['id']}", f"/subjects/{schema['subject']}/versions/1"):
                return self.answer(200, schema)
        return self.answer(404, {"error_code": 40403, "message": "Schema not found"})

    def answer(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    """Set its `failure` to an HTTP status to take it down."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.schemas, server.failure, server.authorization, server.requests = [], None, None, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _written(serializer, url, schema, values):
    context = SerializationContext(uuid.uuid4().hex, "value")
    options = {"subject.name.strategy.type": "TOPIC"}
    with SchemaRegistryClient({"url": url}) as client:
        arguments = (client, schema) if serializer is AvroSerializer else (schema, client)
        write = serializer(*arguments, conf=options)
        return [write(value, context) for value in values]


def in_avro(url, records, schema=None, references=()):
    text = json.dumps(schema or encoders.avro_schema(records))
    return _written(AvroSerializer, url, Schema(text, "AVRO", list(references)), records)


def in_protobuf(url, messages):
    return _written(ProtobufSerializer, url, type(messages[0]), messages)


def as_protobuf(records):
    kinds = {name: type(value) for record in records for name, value in record.items() if value is not None}
    made = encoders.message_class(kinds)
    return [made(**{name: record[name] for name in kinds}) for record in records]
