"""The folder of datasets. A file enters it whole, decompressed and checked, or not at all."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from streamids.datasets.catalogue import Part, parts_named
from streamids.errors import StreamidsError
from streamids.formats.files import read_files
from streamids.formats.records import ATTACK
from streamids.formats.settings import FormatSettings
from streamids.formats.sources import Source, open_sources

CHECKSUM, ROW_COUNT = "checksum", "row count"
# A copy that a spreadsheet has saved again may be larger than the original, but not by this much.
_GROWTH = 2


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, part: Part) -> Path:
        return self.folder / part.file

    def check(self, part: Part) -> str | None:
        """What vouches for the stored file: CHECKSUM, ROW_COUNT, or nothing."""
        found = _recognise(self.path(part), [part]) if self.path(part).is_file() else None
        return found and found[1]

    def add(self, path: Path) -> list[tuple[Part, str]]:
        """Take the benchmark files in a file, archive or folder. Their content tells them apart."""
        added = {}
        for source, _ in open_sources([path], None):
            with self.scratch() as copy:
                if _copied(source, copy, parts_named()) and (found := _recognise(copy, parts_named())):
                    part, proof = found
                    if proof == ROW_COUNT and self.check(part) == CHECKSUM:
                        proof = CHECKSUM
                    else:
                        copy.replace(self.path(part))
                    added[part] = proof
        if not added:
            raise StreamidsError(
                f"{path} holds none of the benchmark files: neither a checksum nor a count of rows and "
                "named attacks matches; `streamids datasets` lists them"
            )
        return list(added.items())

    def add_download(self, path: Path, part: Part) -> None:
        """Only the checksum will do for what came over the network."""
        for source, _ in open_sources([path], None):
            with self.scratch() as copy:
                if _copied(source, copy, [part]) and _sha256(copy) == part.sha256:
                    copy.replace(self.path(part))
                    return
        raise StreamidsError("what it sent does not have the file's checksum")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=self.folder) as folder:
            yield Path(folder) / "incoming"


def largest_copy(parts: Sequence[Part]) -> int:
    return _GROWTH * max(part.size for part in parts)


def _copied(source: Source, copy: Path, parts: Sequence[Part]) -> bool:
    with copy.open("wb") as sink:
        for piece in source.pieces():
            sink.write(piece)
            if sink.tell() > largest_copy(parts):
                return False
    if source.damage and source.named:
        raise StreamidsError(f"the file is cut off or damaged: {source.damage}")
    return not source.damage


def _sha256(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _recognise(path: Path, parts: Sequence[Part]) -> tuple[Part, str] | None:
    digest = _sha256(path)
    if exact := [part for part in parts if part.sha256 == digest]:
        return exact[0], CHECKSUM
    layouts, rows, attacks = set(), 0, 0
    try:
        for parsed in read_files([path], FormatSettings()):
            for records in parsed.records:
                layouts.add(records.layout.name)
                rows += records.frame.height
                # Unnamed attacks do not count: the ARFF forms have the same rows, without the types.
                attacks += records.frame.filter(label=ATTACK)["attack_class"].count()
    except StreamidsError:
        return None
    alike = [part for part in parts if ({part.layout}, part.rows, part.attacks) == (layouts, rows, attacks)]
    return (alike[0], ROW_COUNT) if alike else None
