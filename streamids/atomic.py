"""Replace a file whole, or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as sink:
        sink.write(content)


def is_stream(path: Path) -> bool:
    """Devices, pipes and open descriptors such as /dev/stdout can only be written in place."""
    descriptor = path.absolute().parent in (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
    return path.exists() and (descriptor or not path.is_file())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended well and all is on disk.

    A symbolic link is followed, and an old file's permissions are kept.
    """
    if is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    # Hidden, so that a reader of the folder passes it over.
    draft = target.with_name(f".streamids-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as sink:
            _copy_access(target, draft)
            yield sink
            sink.flush()
            os.fsync(sink.fileno())
        _move(draft, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _copy_access(old: Path, new: Path) -> None:
    if not old.exists():
        return
    if not os.access(old, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    with suppress(PermissionError):
        shutil.copymode(old, new)
        os.chown(new, old.stat().st_uid, old.stat().st_gid)


def _move(draft: Path, target: Path) -> None:
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        # A file that is mounted into a container cannot be renamed over.
        shutil.copyfile(draft, target)
