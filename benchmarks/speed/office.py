"""A synthetic office with names and intruders, sent to a run's workers."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks import hunting
from streamids.synthetic.connections import HOUR
from streamids.synthetic.intrusions import LEAST_DESKS
from streamids.synthetic.scenarios import compromised_office
from streamids.synthetic.zeek import mixed_lines


class Office:
    def __init__(self, rig, hosts, days):
        self._rig, self.hosts = rig, rig.sized(hosts, LEAST_DESKS)
        self.traffic, self._intrusions = compromised_office(hosts=self.hosts, days=days)
        self.records = self.traffic.flows.height + self.traffic.named.height

    def send(self, run):
        """Until every stage has had it all. The workers read while it is being written, at full speed."""

        def fill():
            for piece in self.traffic.pieces(HOUR):
                self._rig.fill(run.topic, mixed_lines(piece, labelled=False), len(run.detect.partitions))

        with ThreadPoolExecutor(1) as filler:
            run.wait_until((filling := filler.submit(fill)).done, 600)
        filling.result()
        run.catch_up(seconds=600)

    def detection(self, run):
        """As `benchmarks.hunting` judges it."""
        alerts = hunting.serious({each["id"]: each for each in run.deployment.read("alerts")}.values())
        attacks = hunting.planted(self._intrusions)
        missed = [
            intrusion.what
            for intrusion, attack in zip(self._intrusions, attacks, strict=True)
            if not any(hunting.shows(alert, attack) for alert in alerts)
        ]
        false = sum(not any(hunting.shows(alert, attack) for attack in attacks) for alert in alerts)
        found = f"{len(attacks) - len(missed)} of {len(attacks)} attacks found, {false} false alerts"
        return f"{found}; missed: {', '.join(missed)}" if missed else found
