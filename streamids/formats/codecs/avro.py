"""Avro records, read by fastavro under a schema that is safe to follow."""

import io
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import orjson

from streamids.extras import needs_extra
from streamids.formats.codecs.documents import as_message
from streamids.formats.shapes import Unusable

with needs_extra("avro"):
    import fastavro

MAX_SCHEMA_DEPTH = 64
MAX_SCHEMA_TYPES = 20_000


class AvroSchema:
    def __init__(self, text: str | bytes, references: Iterable[str] = ()) -> None:
        """`references` are the schemas that it names, each after those that it names in turn."""
        self._named: dict[str, Any] = {}
        try:
            for source in (*references, text):
                self._schema = fastavro.parse_schema(orjson.loads(source), self._named)
        except Exception as error:  # fastavro has no error of its own for most faults
            raise Unusable(f"the Avro schema is not valid: {error!s:.100}") from None
        if not self._takes_bytes(self._schema, 0, count()):
            raise Unusable("the Avro schema holds no values")

    def read(self, stream: io.BytesIO) -> bytes:
        try:
            return as_message(fastavro.schemaless_reader(stream, self._schema))
        except Exception as error:
            raise Unusable(f"the record does not fit its Avro schema ({type(error).__name__})") from None

    def read_whole(self, content: bytes) -> bytes:
        message = self.read(stream := io.BytesIO(content))
        if stream.read(1):
            raise Unusable("the record is longer than its Avro schema says")
        return message

    def _takes_bytes(self, schema: Any, depth: int, visits: Iterator[int]) -> bool:
        """Refuses the schemas under which a few bytes could stand for endless or endlessly nested values."""
        if depth > MAX_SCHEMA_DEPTH or next(visits) > MAX_SCHEMA_TYPES:
            raise Unusable(
                f"the Avro schema is recursive, deeper than {MAX_SCHEMA_DEPTH} levels, "
                f"or has more than {MAX_SCHEMA_TYPES:,} types"
            )

        def each(schemas: Iterable[Any]) -> list[bool]:
            return [self._takes_bytes(inner, depth + 1, visits) for inner in schemas]

        schema = self._named.get(schema, schema) if isinstance(schema, str) else schema
        match schema:
            case [*branches]:
                each(branches)
            case {"type": "record" | "error", "fields": fields}:
                return any(each(field["type"] for field in fields))
            case {"type": "array", "items": items} if not all(each([items])):
                raise Unusable("the Avro schema has an array of items that hold no value")
            case {"type": "map", "values": values}:
                each([values])
            case "null" | {"type": "null"} | {"type": "fixed", "size": 0}:
                return False
        return True
