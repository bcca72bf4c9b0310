"""Protobuf messages under a schema from the registry, read by Google's library."""

import base64
import io
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

# This import also makes Google's and Confluent's built-in types known.
import confluent_kafka.schema_registry.protobuf  # noqa: F401
from fastavro import schemaless_reader
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from streamids.formats.codecs.documents import as_message
from streamids.formats.shapes import Unusable

_SCALARS = frozenset({bool, int, float, str, bytes})


class ProtobufSchema:
    def __init__(self, text: str, references: Mapping[str, str]) -> None:
        """Each text is a file descriptor in base64. `references` are the files that it imports, by name."""
        self._pool, self._references = descriptor_pool.DescriptorPool(), references
        self._added: set[str] = set()
        self._class_at = lru_cache(maxsize=64)(self._find_class)
        try:
            self._file = self._add("the schema", text)
        except (ValueError, TypeError, KeyError, DecodeError):
            raise Unusable(
                "the Protobuf schema is not valid, or the registry cannot give it as format=serialized"
            ) from None

    def read_whole(self, content: bytes) -> bytes:
        stream = io.BytesIO(content)
        try:
            message = self._message_class(stream).FromString(stream.read())
            return as_message(_plain(message))
        except (DecodeError, EOFError, LookupError, ValueError, TypeError):
            raise Unusable("the message does not fit its Protobuf schema") from None

    def _add(self, name: str, text: str | None) -> Any:
        self._added.add(name)
        built_in = text is None and descriptor_pool.Default().FindFileByName(name).serialized_pb
        file = descriptor_pb2.FileDescriptorProto.FromString(
            built_in or base64.b64decode(text or "", validate=True)
        )
        file.name = name
        for imported in file.dependency:
            if imported not in self._added:
                self._add(imported, self._references.get(imported))
        self._pool.Add(file)
        return file

    def _message_class(self, stream: io.BytesIO) -> Any:
        """A path of indexes, written as Avro writes numbers, says which of the file's types this is."""
        length: Any = schemaless_reader(stream, "int")
        path: list[Any] = [schemaless_reader(stream, "int") for _ in range(min(length, 32))] or [0]
        return self._class_at(*path)

    def _find_class(self, *path: int) -> Any:
        names, types = [self._file.package], self._file.message_type
        for index in path:
            names.append(types[index].name)
            types = types[index].nested_type
        return message_factory.GetMessageClass(
            self._pool.FindMessageTypeByName(".".join(filter(None, names)))
        )


def _plain(message: Any) -> Any:
    """Unlike Protobuf's own JSON, this keeps zeros, 64-bit numbers and the bytes of addresses."""
    descriptor = message.DESCRIPTOR
    if descriptor.full_name == "google.protobuf.Timestamp":
        return message.ToJsonString()
    if descriptor.full_name == "google.protobuf.Duration":
        return message.ToNanoseconds() / 1e9
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return message.value
    record = {}
    for name, field, is_optional, is_enum in _fields(descriptor):
        if not is_optional or message.HasField(name):
            value = getattr(message, name)
            record[name] = value if type(value) in _SCALARS and not is_enum else _value(field, value)
    return record


@lru_cache(maxsize=1024)
def _fields(descriptor: Any) -> list[tuple[str, Any, bool, bool]]:
    """Asking a descriptor costs more than reading a value."""
    return [(field.name, field, field.has_presence, bool(field.enum_type)) for field in descriptor.fields]


def _value(field: Any, value: Any) -> Any:
    if isinstance(value, int) and field.enum_type:
        named = field.enum_type.values_by_number.get(value)
        return named.name if named else value
    if type(value) in _SCALARS:
        return value
    if hasattr(value, "DESCRIPTOR"):
        return _plain(value)
    if hasattr(value, "items"):
        return {key: _value(field.message_type.fields_by_name["value"], item) for key, item in value.items()}
    return [_value(field, item) for item in value]
