"""What each destination has been told, kept in a compacted topic.

The key `DESTINATION/ALERT_ID` holds the highest severity told of that alert. The key `DESTINATION`
holds its `Progress`. Both are written after the delivery, so a crash can repeat a notice and never lose one.
"""

import hashlib
from collections import defaultdict
from contextlib import suppress

import msgspec
from confluent_kafka import KafkaError, Message

from streamids.alerts.assessment import SEVERITIES
from streamids.errors import StreamidsError
from streamids.kafka.clients import describe, explained, new_producer
from streamids.kafka.reader import BRIEF, TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import NOTIFIED

_WRITE_SECONDS = 5


class Progress(msgspec.Struct):
    offsets: dict[int, int] = {}
    """By partition of the alerts topic. Nothing before them is owed."""
    troubles: list[str] = []
    """The kinds of trouble told since detection last resumed."""


def destination_key(url: str, prefix: str) -> str:
    """A slow hash, since the URL may hold a password and analysts can read the topic."""
    return hashlib.scrypt(url.encode(), salt=prefix.encode(), n=2**14, r=8, p=1, dklen=12).hex()


class Ledger:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._topic = settings, settings.topic(NOTIFIED)
        self.told: dict[str, dict[str, str]] = defaultdict(dict)
        self.progress: dict[str, Progress] = defaultdict(Progress)
        self._refusal: KafkaError | None = None
        with TopicReader(settings, self._topic, BRIEF) as reader:
            for message in reader.to_end():
                with suppress(ValueError, msgspec.DecodeError):
                    self._load((message.key() or b"").decode(), message.value() or b"")
        # What is written while Kafka is away waits for it.
        self._producer = new_producer(settings, {"message.timeout.ms": 0, "linger.ms": 0})

    def write(self, key: str, value: str | Progress) -> None:
        with explained(self._settings, f"write to {self._topic}"):
            self._producer.produce(self._topic, msgspec.json.encode(value), key, 0, on_delivery=self._check)

    def flush(self) -> bool:
        """Whether all is stored. An outage is waited out later; a refusal is an error."""
        waiting = self._producer.flush(_WRITE_SECONDS)
        if self._refusal:
            raise StreamidsError(f"Cannot write to {self._topic}: {describe(self._settings, self._refusal)}")
        return not waiting

    def _check(self, error: KafkaError | None, _message: Message) -> None:
        self._refusal = self._refusal or error

    def _load(self, key: str, value: bytes) -> None:
        destination, slash, alert = key.partition("/")
        if not slash:
            self.progress[destination] = msgspec.json.decode(value, type=Progress)
        elif (severity := msgspec.json.decode(value, type=str)) in SEVERITIES:
            self.told[destination][alert] = severity
