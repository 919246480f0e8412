"""One model, fetched by the real git and by the real `hf` from a hub on loopback."""

import hashlib
import http.server
import json
import shutil
import threading
from contextlib import contextmanager

import pytest

from swaygate._policy.release import digest_of
from tests.support.places import program
from tests.support.processes import succeed

pytestmark = pytest.mark.integration
COMMIT = "ab" * 20
FILES = {
    ".gitattributes": b"*.safetensors filter=lfs diff=lfs merge=lfs -text\n",
    "config.json": b'{"_name_or_path": "/root/.cache/huggingface/hub/models--a--b"}',
    "shards/model.safetensors": bytes(range(256)) * 100,
}


@pytest.fixture
def plain(tmp_path):
    for name, content in FILES.items():
        (path := tmp_path / "plain" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / "plain"


def test_a_clone_with_lfs_has_the_digest_of_its_files(plain, tmp_path):
    def git(*words, cwd=tmp_path / "origin"):
        succeed(
            "git", "-c", "user.name=a", "-c", "user.email=a@b", *words, cwd=cwd, HOME=str(tmp_path)
        )

    assert program("git-lfs")
    shutil.copytree(plain, tmp_path / "origin")
    git("lfs", "install", "--skip-repo")
    for words in ("init -b v1.0-x", "add .", "commit -m one", "tag v1.0", "worktree add ../tree"):
        git(*words.split())
    git("clone", (tmp_path / "origin").as_uri(), "clone", cwd=tmp_path)
    git("gc")
    assert any((tmp_path / "clone/.git/lfs/objects").iterdir())
    for name in ("origin", "clone", "tree"):
        assert digest_of(tmp_path / name) == digest_of(plain), name
        assert digest_of(tmp_path / name, whole=True) != digest_of(plain)


@contextmanager
def hub():
    blobs = {name: hashlib.sha1(content).hexdigest() for name, content in FILES.items()}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.partition("/resolve/")[2].partition("/")[2]
            about = {"id": "a/b", "sha": COMMIT, "siblings": [{"rfilename": n} for n in FILES]}
            tree = [
                {"type": "file", "path": n, "oid": blobs[n], "size": len(FILES[n])} for n in FILES
            ]
            body = FILES.get(name) or json.dumps(tree if "/tree/" in self.path else about).encode()
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", blobs.get(name, ""))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_hubs_download_and_its_snapshot_have_the_digest_of_their_files(plain, tmp_path):
    settings = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    settings |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": str(tmp_path / "cache")}
    with hub() as url:
        for flags in (("--local-dir", tmp_path / "local"), ()):
            succeed(program("hf"), "download", "a/b", *flags, HF_ENDPOINT=url, **settings)
    assert digest_of(tmp_path / "local", whole=True) != digest_of(plain)
    assert digest_of(tmp_path / "local") == digest_of(plain)
    assert digest_of(tmp_path / "cache/models--a--b/snapshots" / COMMIT) == digest_of(plain)
