"""Domain names for synthetic servers: a few that everyone knows, and any number of made-up ones."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

OFFICE_DOMAIN = "office.internal"
WELL_KNOWN = (
    "google.com", "microsoft.com", "gstatic.com", "office.com", "googleapis.com", "youtube.com",
    "apple.com", "cloudflare.com", "amazon.com", "linkedin.com", "wikipedia.org", "bing.com",
    "doubleclick.net", "facebook.com", "live.com", "github.com", "adobe.com", "instagram.com",
    "akamaized.net", "mozilla.org", "reddit.com", "yahoo.com", "spotify.com", "salesforce.com",
    "atlassian.com", "bbc.co.uk", "nytimes.com", "paypal.com", "ebay.com", "stackoverflow.com",
    "booking.com", "vimeo.com", "wordpress.com", "jsdelivr.net", "theguardian.com", "cnn.com",
    "canva.com", "pinterest.com", "weather.com", "indeed.com",
)  # fmt: skip
_HOSTS = ("www", "static", "api", "cdn", "login", "img", "media", "assets", "app", "news", "support", "m")
_SYLLABLES = pl.Series([start + vowel for start in "bcdfghklmnprstvz" for vowel in "aeiou"])
_ENDINGS = pl.Series(["soft", "hub", "ware", "labs", "line", "point", "group", "-media", "-online", "x", "n"])
_SUFFIXES = pl.Series([".com"] * 6 + [".net", ".net", ".org", ".io", ".de", ".co.uk", ".info"])


def made_up_domains(numbers: ArrayLike) -> pl.Series:
    """A pronounceable domain for each number, such as an address. Harmless and hostile ones look alike."""
    rest = np.atleast_1d(numbers).astype(np.int64) * 1_000_003
    parts = []
    for choices in (*[_SYLLABLES] * 4, _ENDINGS, _SUFFIXES):
        rest, chosen = np.divmod(rest, len(choices))
        parts.append(pl.lit(choices.gather(chosen)))
    return pl.select(pl.concat_str(parts)).to_series()


def site_names(addresses: ArrayLike) -> pl.Series:
    """Names for web servers, given the most visited first. Those at the top share the well-known domains."""
    names = pl.Series([f"{host}.{domain}" for host in _HOSTS for domain in WELL_KNOWN])
    return names.append("www." + made_up_domains(np.asarray(addresses)[len(names) :]))


def random_labels(rng: np.random.Generator, count: int, length: int, alphabet: str) -> pl.Series:
    letters = rng.choice(np.frombuffer(alphabet.encode(), np.uint8), (count, length))
    return pl.Series(letters.view(f"S{length}").ravel()).cast(pl.String)
