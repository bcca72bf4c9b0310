"""Answers that a cluster gives only for a moment. tests/faults/test_frozen_brokers.py has real failovers."""

import gc
import time
import weakref
from concurrent.futures import Future
from unittest.mock import Mock

import pytest
from confluent_kafka import OFFSET_INVALID, KafkaError, KafkaException, TopicPartition

from streamids.kafka import clients, failover
from streamids.kafka.batches import Partition
from streamids.kafka.offsets import end_offsets
from streamids.kafka.settings import KafkaSettings


def refusal(code):
    return KafkaException(KafkaError(code))


@pytest.mark.parametrize("code", [KafkaError.NOT_COORDINATOR, KafkaError.UNKNOWN_TOPIC_OR_PART])
def test_a_passing_refusal_is_waited_out_and_raised_if_it_lasts(monkeypatch, code):
    assert failover.through_failover(Mock(side_effect=[refusal(code), "answer"])) == "answer"
    monkeypatch.setattr(failover, "_NEWS_SECONDS", 0.1)
    with pytest.raises(KafkaException):
        failover.through_failover(Mock(side_effect=refusal(code)), 0.1)


def test_a_denial_is_raised_at_once():
    with pytest.raises(KafkaException):
        failover.through_failover(
            Mock(side_effect=[refusal(KafkaError.TOPIC_AUTHORIZATION_FAILED), "answer"])
        )


def test_an_offset_that_the_leader_did_not_give_is_asked_for_again():
    answer, admin = Mock(), Mock()
    answer.result.side_effect = [Mock(offset=OFFSET_INVALID), Mock(offset=7)]
    admin.list_offsets.return_value = {TopicPartition("flows", 0): answer}
    assert end_offsets(admin, [Partition("flows", 0)], past_open_transactions=True) == {("flows", 0): 7}


def test_a_cluster_that_answers_slowly_is_within_reach(monkeypatch):
    def list_topics(timeout):
        if timeout < 0.6:
            time.sleep(timeout)
            raise refusal(KafkaError._TIMED_OUT)

    monkeypatch.setattr(clients, "Producer", lambda _: Mock(list_topics=list_topics))
    clients.check_reachable(KafkaSettings())


def test_what_a_refused_question_held_is_freed_without_the_garbage_collector():
    """A client has half a dozen threads, and an idle console hardly ever collects."""
    held = []

    def ask(_seconds):
        answer = Future()
        held.append(weakref.ref(answer))
        answer.set_exception(refusal(KafkaError.NOT_COORDINATOR))
        return answer.result()

    gc.disable()
    try:
        with pytest.raises(KafkaException):
            failover.through_failover(ask, 0.1)
        assert {each() for each in held} == {None}
    finally:
        gc.enable()
