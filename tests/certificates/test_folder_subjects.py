"""A folder as a certificate's subject, by in-toto's directory digest."""

import json
import os
import shutil

import pytest

import swaygate as library
from swaygate._policy.release import digest_of
from tests.support.deployments import request
from tests.support.processes import succeed
from tests.support.service import issue, service

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it needs links and a POSIX shell")
# "a.b" sorts before "a/b" by bytes, and after it folder by folder.
NAMES = ["a/b", "a.b", "a-b/c/d", "B", ".hidden", "two words", "é", "-n", "z/empty"]


@pytest.fixture
def weights(tmp_path):
    for name in NAMES:
        (path := tmp_path / "weights" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("" if "empty" in name else name)
    (tmp_path / "weights/nothing").mkdir()
    return tmp_path / "weights"


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="it needs GNU coreutils")
def test_the_digest_is_what_coreutils_give(weights):
    (weights / os.fsdecode(b"latin-\xe9")).write_bytes(bytes(range(256)) * 4000)
    script = "find . -type f -printf '%P\\0' | sort -z | xargs -0 sha256sum -- | sha256sum"
    assert digest_of(weights).dirHash == succeed("sh", "-c", script, cwd=weights, LC_ALL="C")[:64]


def test_links_count_as_what_they_lead_to(weights, tmp_path):
    (snapshot := tmp_path / "snapshot").mkdir()
    for path in weights.iterdir():
        (snapshot / path.name).symlink_to(f"../weights/{path.name}")
    before = digest_of(snapshot)
    assert before == digest_of(weights)
    (weights / "a/b").write_text("retrained")
    assert digest_of(snapshot) != before


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda folder: (folder / "shard").symlink_to("gone"), "shard: is a broken link"),
        (lambda folder: (folder / "shard").symlink_to("shard"), "shard: is a broken link"),
        (lambda folder: (folder / "a/up").symlink_to(".."), "a folder that holds it"),
        (lambda folder: os.mkfifo(folder / "pipe"), "neither a file nor a folder"),
        (lambda folder: (folder / "two\nlines").touch(), "line break"),
        (lambda folder: [(folder / name).unlink() for name in NAMES], "holds no file"),
    ],
)
def test_nothing_is_skipped(swaygate, saved, weights, spoil, words):
    spoil(weights)
    done = swaygate("check", saved("file.json", request()), "--subject", weights)
    assert done.code == 2 and words in done.err


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "a/b").write_text("other"),
        lambda folder: (folder / "a/b").rename(folder / "a/c"),
        lambda folder: (folder / "z/empty").unlink(),
        lambda folder: (folder / ".adapter").touch(),
    ],
)
def test_any_change_fails_verification(weights, tmp_path, change):
    certificate = library.check(request(), subject=weights, out=tmp_path / "signed")
    copy, keys = shutil.copytree(weights, tmp_path / "copy"), library.public_keys()
    assert library.verify(certificate, keys=keys, subject=copy).valid
    change(copy)
    assert library.verify(certificate, keys=keys, subject=copy).failed_step == "subject"


def test_a_policy_binds_a_folder_and_never_takes_a_file_for_it(weights, tmp_path, monkeypatch):
    monkeypatch.chdir(weights)
    certificate = library.check(request(), subject=".", out=tmp_path / "signed")
    own, other = digest_of(weights).dirHash, "0" * 64
    assert certificate.subject.model_dump() == {"name": "weights", "digest": {"dirHash": own}}
    for policy, valid in (
        ({"subject_dir_hash": own.upper()}, True),
        ({"subject_dir_hash": other}, False),
        ({"subject": {"name": "a", "digest": {"dirHash": other}}}, False),
        ({"subject_sha256": own}, False),
    ):
        assert library.verify(certificate, keys=library.public_keys(), policy=policy).valid == valid
    with pytest.raises(library.InvalidInput, match="is not the digest"):
        library.check(request() | {"subject_dir_hash": other}, subject=weights)


@pytest.mark.parametrize("flag", ["--out", "--junit"])
def test_nothing_is_written_into_the_subject(swaygate, saved, weights, tmp_path, flag):
    before, file = digest_of(weights), saved("file.json", request())
    (tmp_path / "link").symlink_to(weights / "B")
    swaygate("check", file, "--out", weights / "earlier")
    for path in (weights / "a/b", weights / "new/signed", weights / "earlier", tmp_path / "link"):
        done = swaygate("check", file, "--subject", weights, flag, path)
        assert done.code == 2 and "is inside --subject" in done.err
    assert digest_of(weights) == before


def test_a_server_signs_finds_and_verifies_it(swaygate, saved, weights, server, monkeypatch):
    monkeypatch.setenv("SWAYGATE_API_KEY", "gate-secret")
    flags = "--subject", weights, "--server", server.url, "--out", saved("signed", ""), "--json"
    subject = swaygate("check", saved("file.json", request()), *flags).json()["subject"]
    own = subject["digest"]["dirHash"]
    with service() as client:
        envelope = issue(client, request(subject=subject))["envelope"]
        [listed] = client.get("/v1/certificates?subject=weights").json()["items"]
        assert listed["subject"] == subject
        for field, valid in (("subject_dir_hash", True), ("subject_sha256", False)):
            asked = {"envelope": envelope, field: own}
            assert client.post("/v1/verifications", json=asked).json()["valid"] == valid
        for digest in ({}, {"sha256": own, "dirHash": own}):
            body = request(subject={"name": "a", "digest": digest})
            assert client.post("/v1/certificates", json=body).status_code == 422


def add(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


BOOKKEEPING = {
    ".git/HEAD": "ref: refs/heads/main",
    ".git/lfs/objects/ab/cd/abcd": "earlier weights",
    ".git/refs/tags/v1.bin": "0" * 40,
    "a/.git": "gitdir: ../.git/modules/a",
    ".cache/huggingface/download/a/b.metadata": "0" * 40,
    "registered_model_meta": "model_name: a",
}


@pytest.mark.parametrize(
    "hidden",
    [
        ".git/model.safetensors",
        ".git/refs/model.gguf",
        ".git/objects/adapter_config.json",
        ".cache/huggingface/download/pytorch_model.bin",
        ".cache/huggingface/hub/models--a--b/blobs/abcd",
        ".cache/torch/abcd",
        ".gitattributes",
        "model.git/abcd",
        "z/.git",
        "z/registered_model_meta",
    ],
)
def test_no_weights_hide_among_a_downloads_bookkeeping(weights, hidden):
    plain = digest_of(weights)
    add(weights, BOOKKEEPING)
    os.mkfifo(weights / ".git/fsmonitor--daemon.ipc")
    assert digest_of(weights) == plain
    add(weights, {hidden: "weights"})
    assert digest_of(weights) != plain


@pytest.mark.parametrize("name", [name for name in BOOKKEEPING if name != "a/.git"])
@pytest.mark.parametrize("index", ["model.safetensors.index.json", "MLmodel", None])
def test_bookkeeping_counts_once_an_index_or_a_link_leads_there(weights, name, index):
    add(weights, BOOKKEEPING)
    if index:
        add(weights, {index: json.dumps({"weight_map": {"layer": name}})})
    else:
        (weights / "model.safetensors").symlink_to(name)
    before = digest_of(weights)
    add(weights, {name: BOOKKEEPING[name] + "0"})
    assert digest_of(weights) != before


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="it needs GNU coreutils")
def test_a_certificate_of_every_file_as_earlier_releases_signed_still_verifies(weights, tmp_path):
    add(weights, BOOKKEEPING)
    script = "find . -type f -printf '%P\\0' | sort -z | xargs -0 sha256sum -- | sha256sum"
    whole = succeed("sh", "-c", script, cwd=weights, LC_ALL="C")[:64]
    assert whole != digest_of(weights).dirHash
    body = request(subject={"name": "a", "digest": {"dirHash": whole}})
    certificate, keys = library.check(body, out=tmp_path / "signed"), library.public_keys()
    assert library.verify(certificate, keys=keys, subject=weights).valid
    (weights / "B").write_text("retrained")
    assert library.verify(certificate, keys=keys, subject=weights).failed_step == "subject"
