import base64
import logging

import numpy as np
import orjson
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from streamids.detectors.registry import DETECTORS, EVALUATE_ONLY
from streamids.detectors.settings import AutoencoderSettings
from streamids.errors import StreamidsError
from streamids.formats.sensors import kdd
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream
from streamids.pipeline.verdicts import verdict_lines
from streamids.synthetic import scenarios
from streamids.synthetic.zeek import zeek_lines
from tests.schemas import validator

ADAPTIVE = StreamSettings()
SAT = ADAPTIVE.with_detection(detector="ae-sat")
FLOWS = scenarios.quiet(2500)
LABELLED, UNLABELLED = zeek_lines(FLOWS), zeek_lines(FLOWS, labelled=False)


def consume(stream, values, start=0, stop=None):
    return stream.consume(values[start:stop], np.arange(len(values))[start:stop])


def verdicts(settings, values):
    return consume(Stream(settings, "flows", 0), values).verdicts


@pytest.mark.parametrize(
    ("options", "values"), [(SAT, LABELLED), (ADAPTIVE, UNLABELLED)], ids=["sat", "adaptive"]
)
@settings(max_examples=5)
@given(cuts=st.lists(st.integers(1, 2499), min_size=1, max_size=5, unique=True))
def test_polls_and_restarts_change_no_verdict_and_no_request(options, values, cuts):
    whole = consume(Stream(options, "flows", 0), values)
    stream, parts = Stream(options, "flows", 0), []
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        parts.append(consume(stream, values, start, stop))
        blob, stream = stream.dump(), Stream(options, "flows", 0)
        stream.restore(blob)
    assert_frame_equal(pl.concat(part.verdicts for part in parts), whole.verdicts, check_exact=True)
    assert whole.label_requests or values is LABELLED
    assert [request for part in parts for request in part.label_requests] == whole.label_requests


def test_compacting_changes_neither_verdicts_nor_state_even_when_labels_come():
    values = UNLABELLED[:1250] + LABELLED[1250:]
    plain, compacted = Stream(ADAPTIVE, "flows", 0), Stream(ADAPTIVE, "flows", 0)
    for start in range(0, len(values), 450):
        expected, found = (consume(each, values, start, start + 450) for each in (plain, compacted))
        compacted.compact()
        assert_frame_equal(found.verdicts, expected.verdicts, check_exact=True)
        assert found.metrics == expected.metrics
        assert compacted.dump() == plain.dump()


def test_a_stream_that_is_not_live_publishes_less_and_reports_the_same():
    live, brief = Stream(ADAPTIVE, "flows", 0), Stream(ADAPTIVE, "flows", 0, live=False)
    full, output = consume(live, UNLABELLED), consume(brief, UNLABELLED)
    assert full.metrics
    assert full.label_requests
    assert (output.metrics, output.label_requests) == ([], [])
    assert output.labels_requested == full.labels_requested
    assert brief.report() == live.report()


@pytest.mark.parametrize("detector", sorted(DETECTORS.keys() - EVALUATE_ONLY))
def test_an_untrained_model_compiles_its_explanations_and_stays_as_it_was(detector):
    stream = Stream(ADAPTIVE.with_detection(detector=detector), "flows", 0)
    consume(stream, UNLABELLED, stop=1)
    before = stream.dump()
    stream.compile_explanations()
    assert stream.dump() == before


def test_status_follows_each_chunk_and_an_adopted_model():
    stream, progress = Stream(ADAPTIVE, "flows", 0), []
    for start in range(0, 240, 60):
        consume(stream, UNLABELLED, start, start + 60)
        progress.append(stream.status()["models"]["flow"]["warm_up"])
    trained = Stream(ADAPTIVE, "flows", 0)
    consume(trained, UNLABELLED)
    stream.adopt(trained.dump())
    assert [*progress, stream.status()["models"]["flow"]["warm_up"]] == [0, 0.1, 0.1, 0.2, 1]


def test_bad_messages_and_other_layouts_leave_the_model_as_it_was():
    intruders = [None, b"", b"{", b"\xff" * 2_000_000, orjson.dumps(dict(kdd.SENSOR.example))]
    output = consume(Stream(SAT, "flows", 0), LABELLED[:750] + intruders + LABELLED[750:])
    assert [reject["offset"] for reject in output.rejects] == [750, 751, 752, 753]
    assert base64.b64decode(output.rejects[2]["bytes"]) == b"{"
    assert output.rejects[3]["truncated"]
    assert len(orjson.dumps(output.rejects[3])) < 1_000_000
    assert output.verdicts["offset"].to_list() == [*range(750), *range(754, 2505)]
    kept = output.verdicts.filter(pl.col("offset") != 754)
    assert kept["score"].to_list() == verdicts(SAT, LABELLED)["score"].to_list()


def test_every_message_matches_its_schema():
    stream = Stream(ADAPTIVE, "flows", 3)
    nothing_yet = stream.report()
    output = consume(stream, [*UNLABELLED, None, b"nonsense"])
    published = {
        "verdicts": list(map(orjson.loads, verdict_lines(output.verdicts))),
        "metrics": nothing_yet + output.metrics + stream.report(),
        "rejects": output.rejects,
        "label-requests": output.label_requests,
    }
    for topic, messages in published.items():
        assert messages
        for message in messages:
            validator(topic).validate(orjson.loads(orjson.dumps(message)))
    assert published["verdicts"][7]["id"] == "flows:3:7"
    assert published["verdicts"][7]["sensor_id"] == FLOWS["sensor_id"][7]


def test_a_detector_that_needs_labels_says_so_once(caplog):
    stream = Stream(SAT, "flows", 0)
    with caplog.at_level(logging.WARNING, "streamids"):
        outputs = [consume(stream, UNLABELLED, start, start + 500) for start in (0, 500)]
    assert outputs[1].metrics[-1]["model"]["needs_labels"]
    assert outputs[1].verdicts["warming_up"].all()
    assert caplog.text.count("ae-sat learns only from labelled records") == 1


def test_label_requests_keep_to_the_hourly_limit():
    options = StreamSettings(label_requests_per_hour=1).with_detection(detector="ae-sat", label_budget=0.5)
    requests = consume(Stream(options, "flows", 0), UNLABELLED).label_requests
    hours = [request["flow"]["time"] // 3600 for request in requests]
    assert len(hours) == len(set(hours)) > 1


def test_a_saved_model_starts_another_stream(tmp_path):
    first = Stream(SAT, "flows", 0)
    consume(first, LABELLED, stop=2000)
    (tmp_path / "model").write_bytes(first.dump())
    second = Stream(SAT.model_copy(update={"model": tmp_path / "model"}), "flows", 0)
    assert_frame_equal(consume(second, LABELLED, 2000).verdicts, consume(first, LABELLED, 2000).verdicts)
    assert second.status()["verdicts"] == 500


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (ADAPTIVE, "use --detector ae-sat"),
        (SAT.with_detection(autoencoder=AutoencoderSettings(hidden_layers=3)), "does not match"),
    ],
)
def test_a_snapshot_of_another_model_is_refused(other, said):
    stream = Stream(SAT, "flows", 0)
    consume(stream, LABELLED, stop=300)
    for take in (Stream.restore, Stream.adopt):
        with pytest.raises(StreamidsError, match=said):
            take(Stream(other, "flows", 0), stream.dump())


@pytest.mark.parametrize("layers", [3, 5])
def test_stacked_denoising_autoencoders_learn(layers):
    shape = AutoencoderSettings(hidden_layers=layers, corruption=0.2)
    scores = verdicts(SAT.with_detection(autoencoder=shape), LABELLED)["score"]
    assert scores[-500:].mean() < scores[100:300].mean() / 2


def test_the_seed_decides_the_model():
    assert verdicts(SAT, LABELLED)["score"][0] != verdicts(SAT.with_detection(seed=1), LABELLED)["score"][0]
