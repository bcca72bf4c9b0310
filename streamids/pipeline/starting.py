"""The models that a new stream starts from: a saved one, one primed on a baseline, or none."""

from streamids.errors import StreamidsError
from streamids.pipeline import snapshot
from streamids.pipeline.baseline import primed_models
from streamids.pipeline.migrations import migrated
from streamids.pipeline.output import Message
from streamids.pipeline.settings import StreamSettings

# The last baseline, so that a worker reads it once for all its partitions.
_primed: dict[str, bytes] = {}


def starting_models(settings: StreamSettings) -> list[Message]:
    if settings.model:
        try:
            stored = open_stream_snapshot(settings.model.read_bytes(), settings.detection.detector)
        except StreamidsError as error:
            raise StreamidsError(f"cannot start from {settings.model}: {error}") from error
        return [lane["model"] for lane in stored["lanes"]]
    if not settings.baseline:
        return []
    key = repr((settings, [path.stat().st_mtime_ns for path in settings.baseline if path.exists()]))
    if key not in _primed:
        _primed.clear()
        _primed[key] = snapshot.encode([model.dump() for model in primed_models(settings)])
    return snapshot.decode(_primed[key])


def open_stream_snapshot(blob: bytes, detector: str) -> Message:
    stored = snapshot.decode(blob)
    if not isinstance(stored, dict) or "lanes" not in stored:
        raise StreamidsError("it holds no model")
    if (maker := stored["detector"]) != detector:
        raise StreamidsError(f"it was made by the {maker} detector, not {detector}; use --detector {maker}")
    return migrated(stored, snapshot.version_of(blob))
