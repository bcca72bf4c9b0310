"""The protocol of benchmarks/hunting.py, on the quicker captures."""

import pytest

from benchmarks import hunting
from benchmarks import hunting_forms as forms


@pytest.mark.parametrize("name", [*hunting.REAL, "clinic-synthetic", "m57", "windows-server"])
def test_every_attack_is_found_from_a_cold_start_and_the_attacker_comes_first(name, data):
    alerts, attacks = hunting.scan(data / "hunting" / name), hunting.truth()[name]
    for attack in attacks:
        assert attack.get("faint") or any(hunting.shows(alert, attack) for alert in alerts), attack
    is_true = [any(hunting.shows(alert, attack) for attack in attacks) for alert in alerts]
    assert is_true.count(False) <= 1
    assert not attacks or is_true[0]


@pytest.mark.parametrize("harder", [lambda each: forms.slowed(each, 15), forms.disguised, forms.flows_alone])
def test_a_real_beacon_is_found_in_harder_forms(harder, data, tmp_path):
    [attack] = hunting.truth()["fiesta"]
    harder(forms.Capture.read(data / "hunting/fiesta", attack["host"], attack["peer"])).write(tmp_path)
    assert hunting.shows(hunting.scan(tmp_path)[0], attack)


def test_two_sensors_that_overlap_double_no_count(data):
    def counts(path):
        alerts = hunting.scan(data / "hunting" / path)
        kinds = ("upload", "dns_tunnel", "generated_domains")
        return {
            each["kind"]: (each["flows"], round(each["src_bytes"], -6))
            for each in alerts
            if each["kind"] in kinds
        }

    both = counts("clinic-synthetic")
    assert both == counts("clinic-synthetic/core")
    assert (len(both), both["upload"]) == (3, (1, 326_000_000))
