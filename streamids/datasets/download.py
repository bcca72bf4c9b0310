"""One file from the first address that gives it intact."""

from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from streamids.datasets.catalogue import Part, dataset_of
from streamids.datasets.store import Store, largest_copy
from streamids.errors import StreamidsError
from streamids.formats.sources import Progress

TIMEOUT_SECONDS = 30


def download(part: Part, store: Store, mirror: str | None, progress: Progress) -> str:
    """Return the host that it came from."""
    addresses = (f"{mirror.rstrip('/')}/{quote(part.download)}",) if mirror else part.addresses
    failures = []
    for address in addresses:
        host = urlsplit(address).hostname or address
        try:
            with store.scratch() as received:
                _receive(address, received, largest_copy([part]), progress)
                store.add_download(received, part)
            return host
        except (OSError, HTTPException, ValueError, StreamidsError) as error:
            failures.append(f"{host}: {error}")
    cause = "; ".join(failures) or "its publisher offers no direct link"
    raise StreamidsError(
        f"cannot download {part.download} ({cause}). "
        f"Get it through {dataset_of(part).page}, then run `streamids datasets add FILE`."
    )


def _receive(address: str, path: Path, most: int, progress: Progress) -> None:
    request = Request(address, headers={"User-Agent": "streamids"})
    with urlopen(request, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as sink:
        total = response.length
        while piece := response.read(1 << 16):
            sink.write(piece)
            progress(sink.tell(), total)
            if sink.tell() > most:
                raise StreamidsError("it sends far more than the file holds")
        # Reading in pieces does not raise when the connection closes early.
        if response.length:
            raise StreamidsError(f"the connection closed after {sink.tell():,} of {total:,} bytes")
