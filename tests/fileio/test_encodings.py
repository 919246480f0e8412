"""A file has one encoding. Bytes that do not fit it cost their record, and are never guessed at."""

import json

import pytest

from swaygate_audit.conversation import Unreadable
from swaygate_audit.logs import plan_slices, read_slice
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


@pytest.mark.parametrize("before", [0, 3000])
def test_a_guess_is_named_and_the_flag_replaces_it(swaygate, tmp_path, before):
    rows = [
        *(line("table", number, "plain") for number in range(before)),
        line("table", "z", RUSSIAN),
    ]
    path = saved(tmp_path / "log", HEADERS["table"] + "".join(rows).encode("cp1251"))
    guessed = swaygate("convert", path)
    assert RUSSIAN in guessed.out and "read as cp1251" in guessed.err
    named = swaygate("convert", path, "--encoding", "koi8-r")
    assert RUSSIAN.encode("cp1251").decode("koi8_r") in named.out and "read as" not in named.err
    assert (
        prompts(
            read(saved(tmp_path / "good", line("json lines", "g", "é")), path, encoding="utf-8")
        )[-1]
        is None
    )


def test_a_byte_that_the_named_encoding_lacks_costs_one_record(tmp_path):
    path = saved(tmp_path / "log", b"prompt,response\ncaf\xe9,a\n\x81,b\nth\xe9,c\n")
    assert prompts(read(path, encoding="cp1252")) == ["café", None, "thé"]


def test_zero_bytes_at_the_start_are_not_taken_for_utf_16(tmp_path):
    text = "\0" * 40 + "\n" + line("json lines", "a", "é")
    assert prompts(read(saved(tmp_path / "log", text))) == [None, "é"]
