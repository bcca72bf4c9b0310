"""Against a server on this machine, with small synthetic files in place of the catalogue's."""

import gzip
import hashlib
import lzma
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from streamids.cli.main import main
from streamids.datasets import catalogue
from streamids.datasets.catalogue import Dataset, Part
from streamids.datasets.store import CHECKSUM, Store
from streamids.formats.sensors.kdd import FIELDS, SENSOR

ROW = ",".join(str(SENSOR.example[name]) for name in FIELDS)
BIG = (f"{ROW},normal\n" * 30 + f"{ROW},smurf\n" * 20).encode()
SMALL = (f"{ROW},normal\n" * 7 + f"{ROW},satan\n" * 3).encode()


def part(name, download, content, **more):
    rows, digest = content.count(b"\n"), hashlib.sha256(content).hexdigest()
    return Part(name, download, "kdd", rows, rows - content.count(b"normal"), len(content), digest, **more)


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            running.asked.append(self.path)
            if self.path not in running.files:
                return self.send_error(404)
            body = running.files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(body) + running.withheld))
            self.end_headers()
            return self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.files, running.asked, running.withheld = {}, [], 0
        running.address = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "kept"


@pytest.fixture
def datasets(server, folder, monkeypatch):
    linked = part("big", "big+.gz", BIG, addresses=(f"{server.address}/first", f"{server.address}/second"))
    parts = linked, part("small", "small.csv", SMALL)
    monkeypatch.setattr(
        catalogue, "DATASETS", (Dataset("set", "its-page", "Its terms.", ("Its paper.",), parts),)
    )
    monkeypatch.setenv("STREAMIDS_DATASETS_FOLDER", str(folder))

    def run(*words, status=0):
        result = CliRunner().invoke(main, ["datasets", *map(str, words)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_it_tries_each_address_and_then_gives_the_path_and_the_credit(datasets, server, folder):
    server.files["/second"] = gzip.compress(BIG)
    result = datasets("download", "big")
    assert (folder / "big+").read_bytes() == BIG
    assert result.stdout == datasets("path", "big").stdout == f"{folder / 'big+'}\n"
    assert "Its paper." in result.stderr
    assert "here, checksum matches" in datasets().stdout
    datasets("download", "big")
    assert server.asked == ["/first", "/second"]


@pytest.mark.parametrize(
    ("body", "withheld", "cause"),
    [
        (BIG.replace(b"230", b"231"), 0, "checksum"),
        (b"<html>Please sign in</html>", 0, "checksum"),
        (BIG[:900], 50, "connection closed"),
        (gzip.compress(BIG)[:-20], 0, "cut off"),
        (BIG * 3, 0, "far more"),
        (gzip.compress(BIG * 100), 0, "checksum"),
    ],
    ids=["altered", "a page", "dropped", "cut off", "too long", "expands too far"],
)
def test_a_bad_download_names_its_cause_and_leaves_nothing(datasets, server, folder, body, withheld, cause):
    server.files["/first"], server.withheld = body, withheld
    assert cause in datasets("download", "big", status=1).stderr
    assert not list(folder.iterdir())


def test_a_damaged_copy_is_noticed_and_replaced(datasets, server, folder):
    server.files["/first"] = BIG
    datasets("download", "big")
    (folder / "big+").write_bytes(BIG[:1000])
    assert "damaged" in datasets("list").stdout
    datasets("download", "big")
    assert (folder / "big+").read_bytes() == BIG


def test_with_no_direct_link_it_says_where_to_go_and_still_gets_the_rest(datasets, server, folder):
    server.files["/first"] = BIG
    said = datasets("download", status=1).stderr
    assert "no direct link). Get it through its-page, then run `streamids datasets add FILE`" in said
    assert [path.name for path in folder.iterdir()] == ["big+"]
    assert "download small" in datasets("path", "set", status=1).stderr


def test_a_mirror_stands_in_for_every_address(datasets, server):
    server.files = {"/m/big%2B.gz": BIG, "/m/small.csv": SMALL}
    datasets("download", "--mirror", f"{server.address}/m/")
    assert server.asked == list(server.files)


def test_files_from_disk_are_told_apart_by_content_and_not_by_name(datasets, folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("small.csv", BIG)
        archive.writestr("big+.xz", lzma.compress(SMALL))
        archive.writestr("index.html", "<html></html>")
    datasets("add", tmp_path / "all.zip")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"big+": BIG, "small.csv": SMALL}


def test_a_copy_saved_again_passes_by_row_count_and_never_replaces_the_original(datasets, folder, tmp_path):
    (tmp_path / "again").write_bytes(SMALL.replace(b"\n", b"\r\n"))
    (tmp_path / "original").write_bytes(SMALL)
    assert "row count matches" in datasets("add", tmp_path / "again").stderr
    datasets("add", tmp_path / "original", tmp_path / "again")
    assert (folder / "small.csv").read_bytes() == SMALL


@pytest.mark.parametrize("content", [SMALL.split(b"\n", 1)[1], SMALL.replace(b"satan", b"anomaly"), b"\0\1"])
def test_another_file_is_refused(datasets, folder, tmp_path, content):
    (tmp_path / "small.csv").write_bytes(content)
    assert "none of the benchmark files" in datasets("add", tmp_path / "small.csv", status=1).stderr
    assert not list(folder.iterdir())


def test_an_unknown_name_lists_the_known(datasets):
    assert "big, set, small" in datasets("download", "bog", status=1).stderr


def test_the_catalogue_describes_the_real_files(data, folder):
    store = Store(folder)
    added = dict(store.add(data / "benchmarks"))
    assert {part.name for part in added} >= {"kdd99", "nsl-kdd-train", "nsl-kdd-test", "unsw-nb15-test"}
    for found, proof in added.items():
        assert (proof, store.path(found).stat().st_size) == (CHECKSUM, found.size)
        assert store.check(replace(found, sha256="")) == "row count"
