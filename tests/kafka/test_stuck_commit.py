"""The clients are stand-ins. tests/faults/test_frozen_brokers.py makes a real producer hang."""

import threading
from unittest.mock import Mock

import pytest

from streamids.kafka import source, transactions
from streamids.kafka.interruptions import InterruptionError
from streamids.kafka.settings import KafkaSettings


def test_a_call_that_ignores_its_timeout_ends_the_session_and_not_the_worker(monkeypatch):
    released, producer = threading.Event(), Mock()
    producer.send_offsets_to_transaction.side_effect = lambda *_: released.wait(30)
    monkeypatch.setattr(transactions, "new_producer", lambda *_: producer)
    monkeypatch.setattr(transactions, "_ABORT_SECONDS", 0)
    committer = transactions.Committer(KafkaSettings(), "stuck", 0.01)
    committer.submit(Mock(), [transactions.Progress(Mock(), {})], lambda _: None)
    with pytest.raises(InterruptionError, match="did not answer"):
        committer.wait()
    with pytest.raises(InterruptionError, match="did not answer"):
        committer.check()
    committer.close()
    producer.close.assert_not_called()
    released.set()


def test_a_consumer_that_never_closes_does_not_hold_up_the_next_session(monkeypatch):
    released, has_closed, consumer = threading.Event(), threading.Event(), Mock()
    consumer.close.side_effect = lambda: (released.wait(30), has_closed.set())
    monkeypatch.setattr(source, "new_consumer", lambda *_: consumer)
    monkeypatch.setattr(source, "_CLOSE_SECONDS", 0.01)
    source.Source(KafkaSettings(), ("flows",), {}, dict, print).close()
    assert not has_closed.is_set()
    released.set()
    assert has_closed.wait(30)
