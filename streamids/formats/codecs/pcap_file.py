"""Packet captures: checked here, as NFStream passes over damage in silence, and metered in meter.py."""

import os
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from streamids.errors import StreamidsError
from streamids.extras import needs_extra
from streamids.formats.sources import Source

# By its first bytes, a pcap file's byte order and the size of a packet's header.
_PCAP = {
    magic[::step]: (order, size)
    for magic, size in ((b"\xa1\xb2\xc3\xd4", 16), (b"\xa1\xb2\x3c\x4d", 16), (b"\xa1\xb2\xcd\x34", 24))
    for step, order in ((1, ">"), (-1, "<"))
}
_PCAPNG = b"\n\r\r\n"
_PCAPNG_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}
_MAX_PACKET_BYTES = 262_144  # libpcap's limit


def begins(opening: bytes) -> bool:
    return opening[:4] in _PCAP or (opening[:4] == _PCAPNG and opening[8:12] in _PCAPNG_ORDERS)


def records(source: Source) -> Iterator[bytes]:
    with needs_extra("pcap"):
        if not find_spec("nfstream"):
            raise ModuleNotFoundError(name="nfstream")
    with source.seekable() as file:
        file.seek(0)
        opening, size = file.read(12), file.seek(0, os.SEEK_END)
        sound = (_pcapng_end if opening[:4] == _PCAPNG else _pcap_end)(file, opening, size)
        if sound == size:
            yield from _metered(file)
            return
        with tempfile.TemporaryFile() as part:
            file.seek(0)
            while piece := file.read(min(1 << 20, sound - part.tell())):
                part.write(piece)
            part.flush()
            yield from _metered(part) if sound else ()
        source.damage = source.damage or f"only the first {sound:,} of its {size:,} bytes are whole packets"


def _pcap_end(file: IO[bytes], opening: bytes, size: int) -> int:
    (order, header_bytes), at = _PCAP[opening[:4]], 24
    while at + header_bytes <= size:
        file.seek(at + 8)
        (length,) = struct.unpack(order + "I", file.read(4))
        if length > _MAX_PACKET_BYTES or at + header_bytes + length > size:
            break
        at += header_bytes + length
    return at if at <= size else 0


def _pcapng_end(file: IO[bytes], opening: bytes, size: int) -> int:
    order, at, links = _PCAPNG_ORDERS[opening[8:12]], 0, set()
    while at + 12 <= size:
        file.seek(at)
        kind, length = struct.unpack(order + "II", (block := file.read(16))[:8])
        if length < 12 or length % 4 or at + length > size:
            break
        file.seek(at + length - 4)
        if file.read(4) != block[4:8]:
            break
        if kind == 1:  # an interface, with its link type and snapshot length
            links.add(block[8:10] + block[12:16])
        at += length
    if len(links) > 1:
        raise StreamidsError(
            "its interfaces differ in link type or snapshot length, which libpcap cannot read; "
            "save each apart, as with `tshark -r FILE -Y 'frame.interface_id == 0' -F pcap -w OUT`"
        )
    return at if links else 0


def _metered(file: IO[bytes]) -> Iterator[bytes]:
    with ExitStack() as stack:
        # A copy of the descriptor, as the file may be standard input. It shares the file's position.
        descriptor = os.dup(file.fileno())
        stack.callback(os.close, descriptor)
        stack.callback(os.lseek, descriptor, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
        os.lseek(descriptor, 0, os.SEEK_SET)
        errors = stack.enter_context(tempfile.TemporaryFile())
        meter = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("meter.py")), f"/dev/fd/{descriptor}"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=[descriptor],
                process_group=0,
            )
        )
        assert meter.stdout
        try:
            yield from map(bytes.rstrip, meter.stdout)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(meter.pid, signal.SIGKILL)
            raise
        if meter.wait():
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise StreamidsError(f"NFStream could not read the capture: {cause.removeprefix('ValueError: ')}")
