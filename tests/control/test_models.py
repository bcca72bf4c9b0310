from confluent_kafka.admin import NewPartitions

from streamids.pipeline.snapshot import decode, encode
from streamids.synthetic.scenarios import quiet
from tests.control.site import Site, same_weights

TRAFFIC = quiet(6000)


def part(number):
    return TRAFFIC.slice(number * 1200, 1200)


def test_learning_can_be_paused_and_a_bad_period_rolled_back(deployment):
    site = Site(deployment)
    site.start()
    site.feed(part(0))
    assert len(site.run("model", "show", "--history").stdout.splitlines()) == 1  # no model saved yet
    assert "in effect on 1 partition" in site.run("model", "freeze").stdout
    good = site.weights()

    assert len(site.feed(part(1))) == 1200
    assert same_weights(site.weights(), good)
    assert "frozen" in site.run("model", "show").stdout

    site.run("model", "unfreeze")
    before = site.show()["partitions"][0]["history"][-1]["snapshot"]
    site.feed(part(2))
    assert not same_weights(site.weights(), good)
    assert str(before) in site.run("model", "show", "--history").stdout.split()

    assert "Rolled back: in effect" in site.run("model", "rollback", "--snapshot", before).stdout
    assert same_weights(site.weights(), good)
    assert site.metrics()["verdicts"] == 3600
    assert "no model that old" in site.run("model", "rollback", "--to", "2d", check=False).stderr

    # A restart neither forgets the rollback nor does it again.
    site.feed(part(3))
    learnt = site.weights()
    site.stop()
    site.start()
    site.feed(part(4).head(1))
    assert same_weights(site.weights(), learnt)
    site.assert_fits_schema("internal.control")


def test_an_import_reaches_the_partitions_of_its_time_and_standing_events_reach_all(deployment, tmp_path):
    site = Site(deployment, partitions=2)
    site.start("--kafka-property", "topic.metadata.refresh.interval.ms=1000")
    verdicts = site.feed(part(0), partition=0)
    site.feed(part(1).head(200), partition=1)
    assert "--partition" in site.run("model", "export", tmp_path / "which", check=False).stderr
    site.run("label", verdicts[0]["id"], "attack")
    site.run("allow", "add", "--port", 22)
    site.run("model", "freeze")
    site.weights(0, "trained.bin")
    assert len({status["models"]["flow"]["warm_up"] for status in site.show()["partitions"]}) == 2

    assert "in effect on 2 partitions" in site.run("model", "import", tmp_path / "trained.bin").stdout
    source, target = (status["models"]["flow"]["warm_up"] for status in site.show()["partitions"])
    assert source == target > 0

    flows = deployment.topic("flows")
    deployment.admin.create_partitions([NewPartitions(flows, 3)])[flows].result()
    site.until(lambda: len(deployment.partitions("flows")) == 3)
    site.feed(part(2).head(200), partition=2)
    late = site.show()["partitions"][2]
    assert late["frozen"]
    assert late["models"]["flow"]["warm_up"] == 0
    assert [rule["rule"] for rule in late["alerting"]["allow_rules"]] == ["port=22"]
    assert late["models"]["flow"]["pinned_labels"] == 1
    site.assert_fits_schema("internal.control")


def test_a_model_that_does_not_fit_is_refused_and_the_worker_goes_on(deployment, tmp_path):
    site, file = Site(deployment), tmp_path / "model.bin"
    site.start()
    site.feed(part(0).head(200))
    weights = site.weights()
    whole = file.read_bytes()

    def refusal(content):
        file.write_bytes(content)
        done = site.run("model", "import", file, check=False)
        assert done.returncode == 1
        return done.stderr

    assert "corrupt" in refusal(whole[:-1])
    assert "runs adaptive" in refusal(encode(decode(whole) | {"detector": "ae-sat"}))
    stored = decode(whole)
    stored["lanes"][0]["model"]["detector"].popitem()
    assert "kept its own model" in refusal(encode(stored))
    stored["lanes"] = [{"model": "made up"}]
    assert "kept its own model" in refusal(encode(stored))
    assert same_weights(site.weights(), weights)
    assert site.feed(part(1).head(200))


def test_an_event_sent_with_no_worker_running_takes_effect_at_the_start(deployment):
    site = Site(deployment)
    assert "No worker is running" in site.run("model", "freeze").stderr
    site.send(part(0))
    site.run("worker", "--until-end")
    (status,) = site.show()["partitions"]
    assert (status["frozen"], status["verdicts"], status["models"]["flow"]["warm_up"]) == (True, 1200, 0)
