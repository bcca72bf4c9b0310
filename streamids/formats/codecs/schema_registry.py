"""Messages in Confluent's framing: a zero byte, a schema's id in four bytes, then Avro or Protobuf."""

import time
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from streamids.errors import StreamidsError
from streamids.extras import needs_extra
from streamids.formats.codecs.errors import RegistryDownError
from streamids.formats.shapes import Unusable

with needs_extra("registry"):
    from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError

    from streamids.formats.codecs.avro import AvroSchema
    from streamids.formats.codecs.protobuf import ProtobufSchema

_DEFAULTS = {"timeout": 5, "max.retries": 0}
_NUMERIC = ("timeout", "retries", "capacity", ".ms", ".sec")
_NO_SUCH_SCHEMA = (40401, 40402, 40403)
# A replica of the registry may not have a new schema yet, so an id that it lacks is soon asked for again.
_FORGET_FAULT_SECONDS = 10
_MAX_FAULTS = 10_000


class Registry:
    def __init__(self, url: str, properties: dict[str, str]) -> None:
        try:
            numbers = {name: float(value) for name, value in properties.items() if name.endswith(_NUMERIC)}
            self._client = SchemaRegistryClient({**_DEFAULTS, **properties, **numbers, "url": url})
        except (ValueError, TypeError, OSError) as error:
            raise StreamidsError(f"--schema-registry-property: {error}") from None
        self._name = ",".join(address.rpartition("@")[2] for address in url.split(","))
        self._schemas: dict[int, AvroSchema | ProtobufSchema | None] = {}
        self._faults: dict[int, tuple[float, str]] = {}

    def read(self, message: bytes) -> bytes:
        """The record as JSON."""
        if len(message) < 5:
            raise Unusable("the message ends inside its Schema Registry header")
        schema_id = int.from_bytes(message[1:5])
        if schema_id not in self._schemas:
            self._load(schema_id)
        if schema_id not in self._schemas:
            raise Unusable(f"schema {schema_id}: {self._faults[schema_id][1]}")
        schema = self._schemas[schema_id]
        return schema.read_whole(message[5:]) if schema else message[5:]

    def _load(self, schema_id: int) -> None:
        if schema_id in self._faults and time.monotonic() < self._faults[schema_id][0]:
            return
        try:
            self._schemas[schema_id] = self._fetch(schema_id)
        except Unusable as error:
            if len(self._faults) > _MAX_FAULTS:
                self._faults.clear()
            self._faults[schema_id] = time.monotonic() + _FORGET_FAULT_SECONDS, str(error)
        except Exception as error:  # HTTP, TLS and OAuth each have errors of their own
            reason = f"HTTP {error.http_status_code}" if isinstance(error, SchemaRegistryError) else error
            raise RegistryDownError(
                f"the Schema Registry at {self._name} did not give schema {schema_id}: {reason}",
                partial(self._load, schema_id),
            ) from None

    def _fetch(self, schema_id: int) -> AvroSchema | ProtobufSchema | None:
        """None stands for a JSON Schema, whose messages need none to be read."""
        if not 0 < schema_id < 1 << 31:
            raise Unusable("no registry gives such an id")
        try:
            schema = self._client.get_schema(schema_id, fmt="serialized")
            references = dict(self._references(schema, set()))
        except SchemaRegistryError as error:
            # A bare 404 may be a proxy's, and says nothing about the schema.
            if error.error_code in _NO_SUCH_SCHEMA:
                raise Unusable("the Schema Registry does not have it") from None
            raise
        if schema.schema_type == "PROTOBUF":
            return ProtobufSchema(schema.schema_str or "", references)
        return (
            None if schema.schema_type == "JSON" else AvroSchema(schema.schema_str or "", references.values())
        )

    def _references(self, schema: Any, seen: set[str]) -> Iterator[tuple[str, str]]:
        """Each comes after those that it needs."""
        for reference in schema.references or ():
            if reference.name not in seen:
                seen.add(reference.name)
                found = self._client.get_version(
                    reference.subject, reference.version, True, "serialized"
                ).schema
                yield from self._references(found, seen)
                yield reference.name, found.schema_str or ""


@cache
def shared(url: str, properties: tuple[tuple[str, str], ...]) -> Registry:
    """An id's schema never changes, so all partitions share what has been fetched."""
    return Registry(url, dict(properties))
