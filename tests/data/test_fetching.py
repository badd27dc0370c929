import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from widedeep.data.catalogue import SETS, PublicSet
from widedeep.data.fetching import DATA_DIR, MIRROR, DataUnavailable, Pin, all_pins, fetch
from widedeep.errors import InputError

CONTENT = b"pinned content\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        bodies = {
            "/whole": CONTENT,
            "/cut": CONTENT[:99],
            "/padded": CONTENT + b"!",
            "/login": b"<p>",
        }
        if self.path == "/dropped":
            return
        if self.path not in bodies:
            self.send_error(404)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(bodies[self.path])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in (DATA_DIR, MIRROR):
        monkeypatch.delenv(name, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def pin(server):
    url = f"http://127.0.0.1:{server.server_port}/whole"
    return Pin("set/rows.txt", sha256(CONTENT).hexdigest(), len(CONTENT), url)


def files_under(folder):
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once(pin, server, tmp_path):
    assert fetch([pin]) == fetch([pin]) == {"set/rows.txt": CONTENT}
    assert server.requests == ["/whole"]
    assert files_under(tmp_path) == ["data/set/rows.txt"]


def test_parallel_jobs_all_read_the_whole_file(pin, tmp_path, monkeypatch):
    monkeypatch.setenv(DATA_DIR, "elsewhere")
    with ThreadPoolExecutor(4) as jobs:
        assert list(jobs.map(fetch, [[pin]] * 8)) == [{"set/rows.txt": CONTENT}] * 8
    assert files_under(tmp_path) == ["elsewhere/set/rows.txt"]


@pytest.mark.parametrize("fault", ["cut", "padded", "login", "dropped", "gone"])
def test_a_bad_download_leaves_nothing_and_says_what_to_put_where(pin, tmp_path, fault):
    pin = replace(pin, url=pin.url.replace("whole", fault))
    with pytest.raises(DataUnavailable) as error:
        fetch([pin])
    assert pin.url in str(error.value)
    assert f"Save it as {tmp_path / 'data/set/rows.txt'}" in str(error.value)
    assert files_under(tmp_path) == []


def test_a_changed_file_is_refused_and_kept(pin):
    fetch([pin])
    pin.file.write_bytes(CONTENT.upper())
    with pytest.raises(InputError, match="pinned SHA-256"):
        fetch([pin])
    assert pin.file.read_bytes() == CONTENT.upper()


def test_a_mirror_is_checked_and_replaces_the_network(pin, server, tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR, "mirror")
    copy = tmp_path / "mirror" / pin.path
    with pytest.raises(InputError, match="does not exist"):
        fetch([pin])
    copy.parent.mkdir(parents=True)
    copy.write_bytes(b"another version")
    with pytest.raises(InputError, match="pinned SHA-256"):
        fetch([pin])
    copy.write_bytes(CONTENT)
    assert fetch([pin]) == {pin.path: CONTENT}
    assert pin.file.read_bytes() == CONTENT
    assert server.requests == []


def test_every_pin_names_a_commit_and_belongs_to_one_set():
    assert all(re.match(r"https://.+/[0-9a-f]{40}/", pin.url) for pin in all_pins())
    used = [pin.path for name in SETS for pin in PublicSet(name).pins]
    assert sorted(used) == sorted(pin.path for pin in all_pins())
