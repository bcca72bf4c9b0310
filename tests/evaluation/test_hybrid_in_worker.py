import polars as pl


def test_a_restarted_worker_gives_the_verdicts_of_evaluate(deployment, cli, kdd_file, tmp_path):
    file, settings = kdd_file(size=1500), ("--detector", "birch-svm", "--birch-refit", "300")
    cli("evaluate", file, *settings, "--verdicts", tmp_path / "v")
    rows = pl.read_csv(file).to_dicts()
    deployment.create("flows")
    for part in (rows[:850], rows[850:]):
        deployment.produce("flows", part)
        deployment.run("worker", "--until-end", *settings)

    compared = ["offset", "score", "anomaly", "attack_class"]
    given = pl.DataFrame(deployment.read("verdicts"), infer_schema_length=None).select(compared)
    assert given.equals(pl.read_ndjson(tmp_path / "v", infer_schema_length=None).select(compared))
    assert set(given["attack_class"]) == {None, "DoS", "Probe"}
