"""Kafka's own jars, resolved by Maven into the checkout's cache, and the tests' broker plugins.

STREAMIDS_TEST_KAFKA_VERSION chooses another release than the one in pom.xml.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
PLUGINS = sorted(Path(__file__).with_name("plugins").glob("*.java"))
CACHE = Path(__file__).parents[2] / ".cache" / "kafka"
VERSION = os.environ.get("STREAMIDS_TEST_KAFKA_VERSION", "")


def missing_tool():
    """Why no broker can start here, or None."""
    if not shutil.which("java"):
        return "Apache Kafka needs Java 17 or later, and `java` is not on PATH"
    if not _folder(POM).is_dir() and not shutil.which("mvn"):
        return "Apache Kafka's jars are fetched with Maven, and `mvn` is not on PATH"
    return None


def classpath():
    jars, classes = _folder(POM), _folder(*PLUGINS)
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        maven = [
            "mvn",
            "--batch-mode",
            "--quiet",
            "--file",
            POM,
            *[f"-Dkafka.version={VERSION}"] * bool(VERSION),
        ]
        _build(jars, lambda draft: [*maven, "dependency:copy-dependencies", f"-DoutputDirectory={draft}"])
        # Debian's Java runtime has the compiler's module, though not the `javac` command.
        javac = ["java", "--module", "jdk.compiler/com.sun.tools.javac.Main", "-proc:none"]
        _build(
            classes,
            lambda draft: [*javac, "-cp", os.pathsep.join(map(str, jars.iterdir())), "-d", draft, *PLUGINS],
        )
    return os.pathsep.join([str(jars / "*"), str(classes)])


def _build(folder, command):
    if not folder.is_dir():
        draft = folder.with_suffix(".partial")
        subprocess.run(command(draft), check=True)
        draft.rename(folder)


def _folder(*sources):
    content = b"".join(source.read_bytes() for source in sources) + VERSION.encode()
    return CACHE / hashlib.sha256(content).hexdigest()[:12]
