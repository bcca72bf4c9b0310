"""A label names one record of a message that holds many."""

from streamids.synthetic.scenarios import quiet
from streamids.synthetic.zeek import zeek_lines
from tests.control.site import Site
from tests.control.test_labels import settled


def test_a_label_teaches_and_counts_its_own_record_alone(deployment):
    site, lines = Site(deployment), zeek_lines(quiet(3000), labelled=False)
    deployment.produce("flows", [b"\n".join(lines[start : start + 1000]) for start in (0, 1000, 2000)])
    site.start()
    verdicts = site.until(lambda: len(found := site.read("verdicts")) == 3000 and found)
    assert [each["id"] for each in verdicts] == [
        f"{site.id(0, at // 1000)}:{at % 1000}" for at in range(3000)
    ]

    chosen = [each for each in verdicts[2010::325] if not each["anomaly"] and not each["warming_up"]]
    ids = [each["id"] for each in chosen] + [site.id(0, 2), f"{site.id(0, 2)}:1000"]
    deployment.produce("labels", [{"id": name, "label": "attack"} for name in ids])
    counts = settled(site, len(ids))
    assert (counts["taught"], counts["unknown"]) == (len(chosen), 2)
    assert len(chosen) > 1
    taught = {lesson["id"]: lesson["verdict"]["score"] for lesson in site.lessons()}
    assert taught == {each["id"]: each["score"] for each in chosen}
    site.until(lambda: site.metrics()["cumulative"]["fn"] >= len(chosen))
    assert site.metrics()["cumulative"]["labels"] == len(chosen)
