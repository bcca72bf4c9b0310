from streamids.kafka.batches import Partition
from streamids.kafka.group import Group, Position
from streamids.notify.health import Health


def group(workers, done, end):
    return Group(workers, {Partition("flows", 0): Position(done, end, workers > 0)})


def test_a_brief_restart_is_no_news_and_a_long_one_is_told_once():
    health = Health(60)
    for now, workers in ((1, 0), (50, 0), (55, 1), (70, 0), (129, 0)):
        health.observe(group(workers, 5, 5), now)
        assert health.news([]) is None
    health.observe(group(0, 5, 5), 130)
    assert [*health.news([])] == ["no-worker"]
    assert health.news(["no-worker"]) is None


def test_a_worker_that_is_there_and_judges_nothing_has_not_resumed():
    health = Health(60)
    assert health.news(["stalled"]) is None
    for now in (1, 4):
        health.observe(group(1, 5, 9), now)
    assert health.news(["stalled"]) is None
    health.observe(group(1, 6, 9), 7)
    assert health.news(["stalled"]) == {}


def test_a_silent_sensor_has_not_resumed_because_the_notifier_restarted():
    health = Health(60)
    health.observe(group(1, 5, 5), 1)
    assert health.news(["no-traffic"]) is None
    assert health.news(["no-worker"]) == {}
