"""Every finding. Where several are about one conversation, the earliest here names its alert."""

from collections.abc import Callable, Iterable

from streamids.findings.beacon import beacons
from streamids.findings.dns_beacon import dns_beacons
from streamids.findings.dns_tunnel import dns_tunnels
from streamids.findings.generated_domains import generated_domains
from streamids.findings.lateral import lateral_movement
from streamids.findings.long_connection import long_connections
from streamids.findings.password_guessing import password_guessing
from streamids.findings.scan import scans
from streamids.findings.suspect import Suspect
from streamids.findings.upload import uploads
from streamids.profiles.profile import Profile

FINDINGS: tuple[Callable[[Profile], Iterable[Suspect]], ...] = (
    dns_tunnels,
    uploads,
    beacons,
    dns_beacons,
    long_connections,
    generated_domains,
    lateral_movement,
    scans,
    password_guessing,
)
