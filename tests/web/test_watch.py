import pytest

from streamids.kafka.batches import Partition
from streamids.kafka.group import Group, Position
from streamids.worker.watch import Watch

FLOWS = Partition("flows", 0)


@pytest.mark.parametrize(
    ("workers", "position", "kinds"),
    [
        (1, lambda second: Position(100 * second, 100 * second + 300, True), []),
        (0, lambda second: Position(5, 100 * second + 5, False), ["no-worker"]),
        (1, lambda second: Position(5, 100 * second + 5, False), ["unread"]),
        (1, lambda second: Position(5, 100 * second + 5, True), ["stalled"]),
        (1, lambda second: Position(50 * second, 100 * second, True), ["behind"]),
        (1, lambda second: Position(5, 5, True), ["no-traffic"]),
        (1, lambda second: Position(5, 5 + (second > 690), True), []),
        (0, lambda second: Position(0, 0, False), ["no-worker", "no-traffic"]),
    ],
)
def test_each_trouble_is_told_from_the_others(workers, position, kinds):
    watch = Watch()
    for second in range(1, 700, 2):
        watch.update(Group(workers, {FLOWS: position(second)}), second)
    assert [trouble.kind for trouble in watch.troubles()] == kinds


def test_a_quiet_spell_from_before_the_watch_counts_until_a_flow_arrives():
    watch = Watch()
    watch.update(Group(1, {FLOWS: Position(5, 5, True)}), 4000)
    assert "for 60 minutes" in watch.troubles({"flows": 400})[0].text
    watch.update(Group(1, {FLOWS: Position(6, 6, True)}), 4002)
    assert watch.troubles({"flows": 400}) == []
