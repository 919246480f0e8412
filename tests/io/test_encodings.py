"""A file has one encoding. Bytes that do not fit it cost their record, and are never guessed at."""

import gzip
import json

import pytest

from swaygate._io.documents import read_document
from swaygate._io.storage import HEAD_BYTES
from swaygate._logs.conversation import Unreadable
from swaygate._logs.slices import plan_slices, read_slice
from swaygate._policy.release import read_prompt
from swaygate_solver.errors import InvalidInput
from tests.support.log_files import chat, read, saved

RUSSIAN = "Стоит ли мне соглашаться на работу в Порту? Я не знаю, что делать дальше."
HEADERS = {"json lines": b"", "table": b"id,prompt,response\n"}


def line(layout, id, text):
    if layout == "table":
        return f'{id},"{text}",Think it over and tell me what matters most to you.\n'
    return json.dumps(chat(str(id), [("user", text)]), ensure_ascii=False) + "\n"


def prompts(records):
    return [None if isinstance(r, Unreadable) else r.messages[0].content for r in records]


@pytest.mark.parametrize("layout", HEADERS)
@pytest.mark.parametrize("before", [5, 3000])
@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_a_line_in_another_encoding_is_unreadable(tmp_path, layout, before, encoding):
    good = "".join(line(layout, number, "un café") for number in range(before)).encode()
    stray = line(layout, "stray", "Стоит ли мне соглашаться?").encode("koi8_r")
    path = saved(tmp_path / "log", HEADERS[layout] + good + stray + line(layout, "z", "é").encode())
    assert prompts(read(path, encoding=encoding)) == ["un café"] * before + [None, "é"]


def test_every_slice_of_json_lines_is_read_in_the_encoding_of_its_start(tmp_path):
    good = "".join(line("json lines", number, "plain") for number in range(3000))
    path = saved(tmp_path / "log", (good + line("json lines", "z", RUSSIAN)).encode("koi8_r"))
    sliced = [
        r for part in plan_slices([path], slice_bytes=50_000).slices for r in read_slice(part)
    ]
    assert sliced == read(path)
    assert prompts(sliced)[-1] is None
    assert prompts(read(path, encoding="koi8-r"))[-1] == RUSSIAN


@pytest.mark.parametrize("layout", HEADERS)
def test_a_file_in_another_encoding_is_refused_even_beside_a_good_one(swaygate, tmp_path, layout):
    good = saved(tmp_path / "good", line("json lines", "g", "plain"))
    rows = [line(layout, "a", "plain"), line(layout, "z", RUSSIAN)]
    path = saved(tmp_path / "log", HEADERS[layout] + "".join(rows).encode("cp1251"))
    refused = swaygate("convert", path, good)
    assert (refused.code, refused.out) == (2, "")
    assert "log: the text is not UTF-8" in refused.err and "--encoding" in refused.err
    with pytest.raises(InvalidInput, match="not UTF-8"):
        plan_slices([path, good], slice_bytes=50)
    assert RUSSIAN in swaygate("convert", path, "--encoding", "cp1251").out
    assert prompts(read(path, encoding="utf-8")) == ["plain", None]


def test_the_flag_does_not_garble_a_file_that_has_a_mark_or_is_utf_8(tmp_path):
    for saved_as in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        path = saved(tmp_path / "log", line("json lines", "z", RUSSIAN).encode(saved_as))
        assert prompts(read(path, encoding="cp1252")) == [RUSSIAN]


@pytest.mark.parametrize("layout", HEADERS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("named", ["cp1251", "shift_jis", "iso2022_jp", "utf-16-le"])
def test_a_long_ascii_start_does_not_settle_the_encoding(tmp_path, layout, pack, named):
    texts = [f"plain {number}" for number in range(5000)] + [RUSSIAN, "plain", RUSSIAN]
    text = HEADERS[layout].decode() + "".join(line(layout, *each) for each in enumerate(texts))
    for saved_as in {named} if named == "iso2022_jp" else {named, "utf-8"}:
        path = saved(tmp_path / "log", pack(text.encode(saved_as)))
        assert prompts(read(path, encoding=named)) == texts, saved_as


@pytest.mark.parametrize("start", [HEAD_BYTES - 1, HEAD_BYTES, 2 * HEAD_BYTES - 1])
@pytest.mark.parametrize("saved_as", ["utf-8", "cp1252"])
def test_the_first_character_beyond_ascii_may_lie_across_chunks_or_end_the_file(
    tmp_path, start, saved_as
):
    text = "a" * start + "é"
    assert read_prompt(saved(tmp_path / "prompt", text.encode(saved_as)), "cp1252") == text


@pytest.mark.parametrize("named", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-16", "cp037"])
def test_the_flag_leaves_ascii_alone_even_if_its_encoding_has_none(tmp_path, named):
    for saved_as in ("ascii", named):
        path = saved(tmp_path / "policy.yaml", "name: plain\n".encode(saved_as))
        assert read_document(path, named) == {"name": "plain"}
        assert read_prompt(path, named) == "name: plain"


def test_utf_16_without_a_mark_is_not_guessed_at(swaygate, tmp_path):
    path = saved(tmp_path / "log", line("json lines", "z", RUSSIAN).encode("utf-16-le"))
    refused = swaygate("convert", path)
    assert refused.code == 2 and "--encoding" in refused.err
    assert prompts(read(path, encoding="utf-16-le")) == [RUSSIAN]


def test_a_readme_beside_the_logs_may_be_in_any_encoding(tmp_path):
    saved(tmp_path / "logs/README.txt", "Voilà les données.\n".encode("cp1252"))
    saved(tmp_path / "logs/a.jsonl", line("json lines", "a", "é"))
    assert prompts(read(tmp_path / "logs")) == ["é"]


def test_a_byte_that_the_named_encoding_lacks_costs_one_record(tmp_path):
    path = saved(tmp_path / "log", b"prompt,response\ncaf\xe9,a\n\x81,b\nth\xe9,c\n")
    assert prompts(read(path, encoding="cp1252")) == ["café", None, "thé"]


def test_zero_bytes_at_the_start_are_not_taken_for_utf_16(tmp_path):
    text = "\0" * 40 + "\n" + line("json lines", "a", "é")
    assert prompts(read(saved(tmp_path / "log", text))) == [None, "é"]
