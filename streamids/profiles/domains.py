"""Registrable domains, which of them are popular, and public resolvers. All of it is offline."""

import re
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path

import orjson
from publicsuffixlist import PublicSuffixList

from streamids.errors import StreamidsError

# Names under these never leave a network: RFC 6762 appendix G, RFC 8375, and reverse look-ups.
_LOCAL_SUFFIXES = frozenset(
    ("local", "localdomain", "localhost", "intranet", "internal", "private", "corp", "home", "lan", "arpa")
)
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
DOMAIN = re.compile(r"(?:[\w-]{1,63}\.)+(?![\d]+$)[\w-]{2,63}")


def is_address(name: str) -> bool:
    return bool(_ADDRESS.fullmatch(name))


@lru_cache(100_000)
def registrable(name: str) -> str | None:
    """`a.b.example.co.uk` gives `example.co.uk`. An address or a local name gives None."""
    if is_address(name) or name.rpartition(".")[2] in _LOCAL_SUFFIXES:
        return None
    suffixes = _suffixes()
    # Some public suffixes, such as s3.amazonaws.com, are also hosts.
    return suffixes.privatesuffix(name) or (name if "." in name else None)


@cache
def popular_domains(replacement: Path | None) -> frozenset[str]:
    """Tranco's and Cisco Umbrella's top 10,000, or those in a file."""
    names = _read_list(replacement) if replacement else _warning_lists("tranco10k", "cisco_top10k")
    return frozenset(filter(None, map(registrable.__wrapped__, names)))


@cache
def public_resolvers() -> frozenset[str]:
    return frozenset(_warning_lists("public-dns-v4", "public-dns-v6"))


def _read_list(path: Path) -> list[str]:
    """The domain on each line, whatever rank or heading stands beside it."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").lower().splitlines()
    names = [found[0] for line in lines if (found := DOMAIN.search(line.partition("#")[0]))]
    if not names and any(line.partition("#")[0].strip() for line in lines):
        raise StreamidsError(f"{path} holds no domain: give one to a line, in UTF-8")
    return names


def _warning_lists(*names: str) -> list[str]:
    # The package's own loader reads all of its lists, which are 65 MB.
    folder = distribution("pymispwarninglists").locate_file("pymispwarninglists/data/misp-warninglists/lists")
    lists = (orjson.loads(Path(str(folder), name, "list.json").read_bytes())["list"] for name in names)
    return [entry.removesuffix("/32").removesuffix("/128") for each in lists for entry in each]


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
