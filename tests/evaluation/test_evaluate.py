import subprocess
import sys

import polars as pl
import pytest

from streamids.evaluation import comparison

COMPARED = ("ae-sat", "birch-svm", "naive-bayes", "hoeffding-adaptive-tree")


def untimed(result):
    return {
        key: value for key, value in result.items() if key not in ("cpu_seconds", "model_bytes", "baselines")
    }


def test_a_detector_scores_the_same_alone_and_in_company(cli, kdd_file):
    file = kdd_file(size=1500)
    together = cli("evaluate", file, "--json", *(f"--detector={name}" for name in COMPARED))
    assert together["detector"] == COMPARED[0]
    for name, result in zip(COMPARED, together["detectors"], strict=True):
        assert untimed(result) == untimed(cli("evaluate", file, "--detector", name, "--json"))
        assert result["labels_used"] == 1500
        assert result["model_bytes"] > 1000
        assert result["cpu_seconds"] > 0


@pytest.mark.parametrize("name", ["naive-bayes", "hoeffding-adaptive-tree"])
def test_rivers_classifiers_learn_from_labels_and_only_from_them(cli, kdd_file, name):
    assert cli("evaluate", kdd_file(), "--detector", name, "--json")["accuracy"] > 0.9
    blind = cli("evaluate", kdd_file(), "--detector", name, "--labels", "0%", "--json")
    assert (blind["warming_up"], blind["labels_used"]) == (3000, 0)


def test_without_river_the_error_names_the_extra(kdd_file):
    program = "import sys; sys.modules['river'] = None; from streamids.cli.main import main; main()"
    words = [sys.executable, "-c", program, "evaluate", kdd_file(size=200), "--detector", "naive-bayes"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1
    assert "`river` extra" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_table_has_the_baselines_and_every_class(cli, kdd_file):
    text = cli("evaluate", kdd_file(), "--detector", "birch-svm")
    for word in ("majority-class", "last-label", "labels used", "model kB", "macro-F1", "DoS", "neptune"):
        assert word in text


def test_a_budget_counts_the_free_labels_and_the_requested(cli, kdd_file):
    assert (
        cli("evaluate", kdd_file(), "--detector", "birch-svm", "--labels", "2%", "--json")["labels_used"]
        == 260
    )


def test_trained_once_it_names_families_and_learns_nothing_from_the_test(cli, kdd_file, tmp_path):
    def verdicts(test, *more):
        words = "--train", kdd_file("train.csv"), "--detector", "birch-svm", "--verdicts", tmp_path / "v"
        return cli("evaluate", test, *words, *more, "--json"), pl.read_ndjson(tmp_path / "v")

    summary, honest = verdicts(kdd_file(seed=1))
    assert (summary["accuracy"], summary["macro_f1"], summary["verdicts"]) == (1, 1, 3000)
    assert set(honest["attack_class"]) == {None, "DoS", "Probe"}
    assert summary["families"].keys() == {"DoS", "Probe"}

    mislabelled = kdd_file(seed=1, change=lambda frame: frame.with_columns(pl.col("label").reverse()))
    assert verdicts(mislabelled)[1].equals(honest)
    assert not verdicts(mislabelled, "--keep-learning")[1].equals(honest)


def test_training_in_blocks_loses_no_record(cli, kdd_file, monkeypatch):
    monkeypatch.setattr(comparison, "TRAINING_BLOCK", 700)
    summary = cli(
        "evaluate", kdd_file(seed=1), "--train", kdd_file("t.csv"), "--detector", "birch-svm", "--json"
    )
    assert (summary["labels_used"], summary["accuracy"]) == (3000, 1)


def test_a_model_trained_once_can_be_saved_and_started_from(cli, kdd_file, tmp_path):
    test, model = kdd_file(seed=1, size=150), tmp_path / "model"
    cli("evaluate", test, "--train", kdd_file("t.csv"), "--detector", "birch-svm", "--save-model", model)
    summary = cli("evaluate", test, "--detector", "birch-svm", "--model", model, "--json")
    assert (summary["warming_up"], summary["accuracy"]) == (0, 1)


def test_training_on_other_columns_is_refused(cli, kdd_file, tmp_path):
    (tmp_path / "own.csv").write_text("a,b,label\n" + "1.5,2,benign\n" * 300)
    words = "evaluate", kdd_file(), "--train", tmp_path / "own.csv", "--detector", "birch-svm"
    assert "same columns" in cli(*words, status=1)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--detector ae-sat,ae-nat --verdicts -", "one --detector"),
        ("--detector naive-bayes --save-model -", "naive-bayes takes neither"),
        ("--detector forest", "is not one of"),
        ("--labels 5", "percentage"),
    ],
)
def test_what_cannot_work_is_refused_before_the_run(cli, kdd_file, words, cause):
    assert cause in cli("evaluate", kdd_file(size=10), *words.split(), status=2)


def test_a_report_never_overwrites_the_training_file(cli, kdd_file):
    train = kdd_file("train.csv")
    assert "also an input" in cli("evaluate", kdd_file(), "--train", train, "--report", train, status=1)


def test_the_config_file_may_list_detectors(cli, kdd_file, tmp_path):
    (tmp_path / "c.toml").write_text('detector = ["birch-svm", "birch-ocsvm"]')
    summary = cli("evaluate", kdd_file(size=300), "--config", tmp_path / "c.toml", "--json")
    assert [result["detector"] for result in summary["detectors"]] == ["birch-svm", "birch-ocsvm"]


def test_the_hybrids_defaults_reach_80_percent_on_nsl_kdd(cli, data):
    test, train = (data / f"benchmarks/nsl-kdd/KDD{part}+.txt.xz" for part in ("Test", "Train"))
    summary = cli("evaluate", test, "--train", train, "--detector", "birch-svm,birch-ocsvm", "--json")
    assert min(result["accuracy"] for result in summary["detectors"]) >= 0.8
