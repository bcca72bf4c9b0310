"""What `scan --state DIR` carries from run to run.

DIR/state is in the format of snapshots, and names the files in DIR/profiles, which never change. It is
replaced in one step, after those that it names are written and before the others go, so a crash
leaves one whole run.
"""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamids.atomic import write_atomically
from streamids.cli.scan.bookmarks import Bookmarks
from streamids.errors import StreamidsError
from streamids.evaluation.run import FileRun
from streamids.pipeline import snapshot
from streamids.pipeline.output import Message
from streamids.pipeline.settings import StreamSettings

_PROFILES = "profiles"
_KEPT_SECONDS, _MOST_KEPT = 30 * 86_400, 1000


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """The state file, for this run alone. The system lifts the lock however the run ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StreamidsError(f"another scan is using {folder}; this one has read nothing") from None
        yield folder / "state"


class ScanState:
    def __init__(self, settings: StreamSettings, file: Path | None) -> None:
        """With no file, or none yet, it is that of a first run."""
        self.bookmarks, self.flows = Bookmarks(), 0
        self._earlier: dict[str, Message] = {}
        if not (file and file.exists()):
            self.run = FileRun(settings)
            return
        self.run = FileRun(settings.model_copy(update={"baseline": (), "model": None}))
        try:
            stored = snapshot.decode(file.read_bytes())
            if "bookmarks" not in stored:
                raise StreamidsError("it is not the state of a scan")
            self.run.restore(stored["run"], _read_segments(file))
        except StreamidsError as error:
            raise StreamidsError(f"cannot go on from {file}: {error}") from None
        self.bookmarks, self.flows = Bookmarks(stored["bookmarks"]), stored["flows"]
        self._earlier = {alert["id"]: alert for alert in stored["alerts"]}

    def alerts(self) -> list[Message]:
        """Those of this run and of earlier ones."""
        latest = self._earlier | self.run.alerts
        return [alert for name, alert in latest.items() if name not in self.run.ended]

    def withdrawn(self) -> list[Message]:
        """Alerts that earlier runs gave, and that this one has ended."""
        return [alert for name, alert in self.run.ended.items() if name in self._earlier]

    def save(self, file: Path, new_flows: int) -> None:
        alerts = sorted(self.alerts(), key=lambda alert: (-alert["risk"], -(alert["last_time"] or 0)))
        since = max((alert["last_time"] or 0 for alert in alerts), default=0) - _KEPT_SECONDS
        kept = [alert for alert in alerts if (alert["last_time"] or since) >= since][:_MOST_KEPT]
        run, segments = self.run.dump()
        stored = {"run": run, "bookmarks": self.bookmarks.dump(), "alerts": kept}
        old = {path.stem: path for path in _segment_files(file)}
        file.with_name(_PROFILES).mkdir(exist_ok=True)
        for name in segments.keys() - old.keys():
            write_atomically(file.with_name(_PROFILES) / f"{name}.segment", segments[name])
        write_atomically(file, snapshot.encode(stored | {"flows": self.flows + new_flows}))
        for name in old.keys() - segments.keys():
            old[name].unlink()


def _read_segments(state_file: Path) -> dict[str, bytes]:
    segments = {path.stem: path.read_bytes() for path in _segment_files(state_file)}
    for name, data in segments.items():
        if not hashlib.sha256(data).hexdigest().startswith(name):
            raise StreamidsError(f"the profile segment {name} is corrupt")
    return segments


def _segment_files(state_file: Path) -> Iterator[Path]:
    return state_file.with_name(_PROFILES).glob("*.segment")
