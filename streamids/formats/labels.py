"""What publishers' and users' labels mean."""

import re
import unicodedata
from typing import NamedTuple

from streamids.formats.records import ATTACK, BENIGN, UNKNOWN


class Meaning(NamedTuple):
    label: int
    attack_class: str | None = None


_WORDS = {
    BENIGN: "benign|normal|legitimate|legit|clean|good|ok|no|n|negative|false|0|0.0|not malicious|non-attack",
    ATTACK: "attack|malicious|anomaly|anomalous|abnormal|intrusion|bad|yes|y|positive|true|1|1.0",
    UNKNOWN: "|-|?|-1|-1.0|unknown|background|outlier|unlabeled|unlabelled|no label|none|null|nan|n/a",
}
_LABELS = {word: label for label, words in _WORDS.items() for word in words.split("|")}
# CIC-IDS2017 has a Windows dash in "Web Attack - XSS", which is not UTF-8.
_DASHES = re.compile("[\ufffd\x96\u2013]+|ï¿½")


def _tidy(text: str) -> str:
    plain = unicodedata.normalize("NFKC", _DASHES.sub("-", text)).replace("\0", "")
    return " ".join(plain.split()).removesuffix(".")


def class_name(text: str) -> str | None:
    """The publisher's name for an attack, or None for a word that names no particular one."""
    name = _tidy(text)
    return None if name.lower() in _LABELS else name


def by_keyword(text: str) -> Meaning:
    """For live sensors, whose `label` may mean anything: only a known first word counts."""
    word, _, detail = _tidy(text).partition(" ")
    label = _LABELS.get(word.lower(), UNKNOWN)
    if label == ATTACK:
        return Meaning(ATTACK, class_name(detail))
    return Meaning(UNKNOWN if detail.lower() == "label" else label)


def by_name(text: str) -> Meaning:
    """For datasets, where any word but those for benign and not known is the name of an attack."""
    label = _LABELS.get(_tidy(text).lower(), ATTACK)
    return Meaning(label, class_name(text))
