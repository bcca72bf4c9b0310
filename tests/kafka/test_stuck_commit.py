"""The producer is a stand-in. tests/faults/test_frozen_brokers.py makes a real one hang."""

import threading
from unittest.mock import Mock

import pytest

from streamids.kafka import transactions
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
