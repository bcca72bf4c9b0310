import polars as pl
import pytest
from sklearn.metrics import roc_auc_score


@pytest.mark.parametrize("layers", [1, 3])
def test_a_candidate_is_the_autoencoder_with_those_settings(cli, kdd_file, layers):
    def subtle(frame):
        return frame.with_columns(pl.col("count", "srv_count", "num_root") % 499)

    test = kdd_file(seed=1, size=1050, change=subtle)
    benign = kdd_file("benign.csv", change=lambda frame: frame.filter(label="normal"))
    shared = "--hidden-layers", layers, "--json"
    found = cli(
        "tune", test, "--train", kdd_file("t.csv"), "--widths", "0.2,0.7", "--dropouts", "0,0.5", *shared
    )
    areas = {(one["hidden_width"], one["dropout"]): one["roc_auc"] for one in found["candidates"]}
    assert found["best"]["roc_auc"] == max(areas.values())
    assert len(set(areas.values())) == 4

    # Dropout's mask follows the padded shape, so only the widest candidate draws the same one.
    for width, dropout in ((0.2, 0), (0.7, 0.5)):
        settings = "--detector", "ae-nat", "--hidden-width", width, "--dropout", dropout
        alone = cli("evaluate", test, "--train", benign, *settings, *shared, "--verdicts", test.parent / "v")
        scores = pl.read_ndjson(test.parent / "v")["score"]
        assert alone["warming_up"] == 0
        assert areas[width, dropout] == pytest.approx(
            roc_auc_score(pl.read_csv(test)["label"] != "normal", scores), abs=1e-4
        )


def test_a_test_file_with_one_kind_of_label_is_refused(cli, kdd_file):
    benign = kdd_file("benign.csv", change=lambda frame: frame.filter(label="normal"))
    assert "ROC-AUC needs" in cli("tune", benign, "--train", benign, status=1)


def test_too_few_training_records_are_refused(cli, kdd_file):
    assert "at least 100" in cli("tune", kdd_file(), "--train", kdd_file("few.csv", size=60), status=1)
