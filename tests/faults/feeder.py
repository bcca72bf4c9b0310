"""Keeps input flowing to every partition while the faults strike, and then sends the rest of the capture."""

import threading
from itertools import count, cycle, islice

import orjson
from confluent_kafka import Producer

from tests.faults.traffic import capture, scan
from tests.worker.traffic import NOT_A_FLOW

UNUSABLE = (None, b"", b"not JSON", b'{"ts": ', NOT_A_FLOW)
PAUSE = 0.25
TURNS_PER_SCAN = 21


class Feeder:
    def __init__(self, deployment, partitions, rate):
        self._topic, self._partitions = deployment.topic("flows"), partitions
        self._at_once = max(1, round(rate * PAUSE))
        self._producer = Producer(
            {
                "bootstrap.servers": deployment.address,
                "enable.idempotence": True,
                "queue.buffering.max.messages": 0,
                "message.timeout.ms": 0,
                "socket.timeout.ms": 5000,
                "reconnect.backoff.max.ms": 1000,
                "log_level": 0,
            }
        )
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._feed)

    def __enter__(self):
        capture()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        assert self._producer.flush(300) == 0

    def _feed(self):
        lines = cycle(capture())
        for turn in count():
            if self._done.wait(PAUSE) and turn * self._at_once >= len(capture()):
                return
            values = list(islice(lines, self._at_once))
            if turn % TURNS_PER_SCAN == 0 and not self._done.is_set():
                values += scan(turn // TURNS_PER_SCAN, orjson.loads(values[-1])["ts"])
            if turn % 3 == 0:
                values.append(UNUSABLE[turn % len(UNUSABLE)])
            for value in values:
                self._producer.produce(self._topic, value, partition=turn % self._partitions)
            self._producer.poll(0)
