import pytest

from swaygate._io.strict_json import MAX_DEPTH, parse_json
from swaygate_solver.errors import InvalidInput

SOUND = ['"é’"', '"\\ud83d\\ude00"', "0.5", "{}", "[]", "null"]
FAULTY = ['"\\uD83D"', '{"\\udc00": 1}', "NaN", "-1e999", '{"a": 1, "a": 1}']


def outcome(data):
    try:
        return parse_json(data)
    except InvalidInput as error:
        return error.field, error.cause


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"])
def test_the_quick_look_at_bytes_passes_only_what_the_walk_does(encoding):
    for value in SOUND + FAULTY:
        for depth in (0, 1, MAX_DEPTH - 1, MAX_DEPTH, MAX_DEPTH + 1):
            for opening, closing in (("[1,", "]"), ('{"k":', "}")):
                text = opening * depth + value + closing * depth
                assert outcome(text.encode(encoding)) == outcome(text)
                assert isinstance(outcome(text), tuple) == (value in FAULTY or depth > MAX_DEPTH)
