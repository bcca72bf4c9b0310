"""The benchmark files, from the folder that `streamids datasets` fills."""

from benchmarks.streams import DATA
from streamids.datasets.catalogue import parts_named
from streamids.datasets.settings import DatasetSettings
from streamids.datasets.store import Store
from streamids.errors import StreamidsError


def find(folder=None):
    """Paths by part name. What the folder lacks is added to it from STREAMIDS_DATA, if it is there."""
    store = Store(folder or DatasetSettings().datasets_folder)
    if not all(store.path(part).is_file() for part in parts_named()) and (DATA / "benchmarks").is_dir():
        store.add(DATA / "benchmarks")
    found = {part.name: store.path(part) for part in parts_named() if store.check(part)}
    if missing := {part.name for part in parts_named()} - found.keys() - {"unsw-nb15-train"}:
        raise StreamidsError(f"first run `streamids datasets download {' '.join(sorted(missing))}`")
    return found
