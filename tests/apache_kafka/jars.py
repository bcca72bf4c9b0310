"""Kafka's own jars, resolved by Maven into the checkout's cache."""

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(__file__).parents[2] / ".cache" / "kafka"


def missing_tool():
    """Why no broker can start here, or None."""
    if not shutil.which("java"):
        return "Apache Kafka needs Java 17 or later, and `java` is not on PATH"
    if not _folder().is_dir() and not shutil.which("mvn"):
        return "Apache Kafka's jars are fetched with Maven, and `mvn` is not on PATH"
    return None


def classpath():
    folder = _folder()
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            partial = folder.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", POM, *goal], check=True)
            partial.rename(folder)
    return str(folder / "*")


def _folder():
    return CACHE / hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
