import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pooch
import pytest

from revcomp.lab import corpus, resources

FILES = {"reverb/a.wav": b"first response", "reverb/b.wav": b"second response"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server, and a registry that names no other address."""
    state = SimpleNamespace(files=dict(FILES), requests=[], outages=0, cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path[1:])
            if len(state.requests) <= state.outages:
                return self.send_error(503)
            self.send_response(200 if self.path[1:] in state.files else 404)
            self.end_headers()
            self.wfile.write(state.files.get(self.path[1:], b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        address = f"http://127.0.0.1:{http.server_port}"
        lines = [f"{name} {hashlib.sha256(content).hexdigest()} {address}/{name}" for name, content in FILES.items()]
        (tmp_path / "registry.txt").write_text("\n".join(lines))
        monkeypatch.setattr(resources, "folder", lambda name: tmp_path)
        monkeypatch.setattr(pooch, "os_cache", lambda name: state.cache)
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("REVCOMP_DATA", raising=False)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        http.shutdown()


def test_files_are_downloaded_once_and_again_if_damaged(server):
    paths = corpus.fetch("reverb")
    assert corpus.fetch("reverb") == paths
    assert server.requests == list(FILES)
    paths[1].write_bytes(b"damaged")
    assert [path.read_bytes() for path in corpus.fetch("reverb")] == list(FILES.values())
    assert server.requests == [*FILES, "reverb/b.wav"]


def test_a_corrupt_download_is_refused_and_not_kept(server):
    server.files["reverb/b.wav"] = b"something else"
    with pytest.raises(ValueError, match="reverb/b.wav from http.* arrived damaged"):
        corpus.fetch("reverb")
    assert [path.name for path in (server.cache / "reverb").iterdir()] == ["a.wav"]


def test_a_download_outlasts_a_short_outage(server):
    server.outages = 2
    assert [path.read_bytes() for path in corpus.fetch("reverb")] == list(FILES.values())


def test_only_a_bad_hash_is_reported_as_one(server, tmp_path):
    (tmp_path / "registry.txt").write_text(f"reverb/a.wav {'0' * 64} htp://127.0.0.1/a.wav", encoding="utf-8")
    with pytest.raises(ValueError, match="cannot download reverb/a.wav .*protocol"):
        corpus.fetch("reverb")


def test_a_file_missing_from_the_server_is_named(server):
    del server.files["reverb/a.wav"]
    with pytest.raises(ValueError, match="cannot download reverb/a.wav .*404.*REVCOMP_DATA"):
        corpus.fetch("reverb")


def test_a_local_folder_is_checked_and_never_downloaded_into(server, tmp_path, monkeypatch):
    folder = tmp_path / "local"
    monkeypatch.setenv("REVCOMP_DATA", str(folder))
    with pytest.raises(ValueError, match="REVCOMP_DATA is .* not a folder"):
        corpus.fetch("reverb")
    (folder / "reverb").mkdir(parents=True)
    (folder / "reverb/a.wav").write_bytes(FILES["reverb/a.wav"])
    with pytest.raises(ValueError, match="b.wav: no such file"):
        corpus.fetch("reverb")
    (folder / "reverb/b.wav").write_bytes(b"damaged")
    with pytest.raises(ValueError, match="b.wav: damaged"):
        corpus.fetch("reverb")
    (folder / "reverb/b.wav").write_bytes(FILES["reverb/b.wav"])
    assert corpus.fetch("reverb") == [folder / name for name in FILES]
    assert not server.requests and not server.cache.exists()


def test_an_unknown_collection_is_an_error(server):
    with pytest.raises(ValueError, match="one of reverb, got 'rooms'"):
        corpus.fetch("rooms")


def test_the_registry_matches_the_public_data(data_dir):
    assert [len(corpus.fetch(name)) for name in ("reverb", "speech", "recordings")] == [12, 10, 8]
    assert sorted(utterance.sex for utterance in corpus.vctk_speech()) == ["female"] * 5 + ["male"] * 5


def test_embedded_speech_is_small_balanced_and_credited():
    speech, folder = corpus.embedded_speech(8000), resources.folder("data")
    assert [utterance.sex for utterance in speech] == ["female", "male"] * 3
    assert all(5 < len(utterance.signal) / 8000 < 6.5 for utterance in speech)
    paths = list((folder / "speech").iterdir())
    assert sum(path.stat().st_size for path in paths) < 1e6
    assert all(f"`{path.name}`" in (folder / "README.md").read_text(encoding="utf-8") for path in paths)


def test_a_checkout_comes_before_the_bundled_copy(tmp_path, monkeypatch):
    assert (resources.folder("data") / "registry.txt").is_file()
    monkeypatch.setattr(resources, "_PACKAGE", tmp_path / "revcomp")
    (tmp_path / "data").mkdir()
    assert resources.folder("data") == tmp_path / "revcomp" / "_bundled" / "data"
