"""Finding a prompt in a logged system message, against a regular expression."""

import random
import re

from swaygate._policy.blanks import blanks_in, filled_in, holds_prompt


def by_pattern(texts, logged):
    first, *rest = (r"\s*".join("".join(text.split())) for text in texts)
    pattern = ("(.*?)" if first else r"(\s*)") + first
    for number, text in enumerate(rest, 1):
        pattern += "(.*)" if not text and number == len(rest) else f"(.*?){text}"
    return re.fullmatch(f"{pattern}(.*)", logged, re.DOTALL)


def test_a_prompt_is_found_whatever_its_white_space():
    chance, held = random.Random(0), 0

    def text(most):
        return "".join(chance.choices("ab話 \n\u3000", k=chance.randint(0, most)))

    for _ in range(3000):
        texts, logged = [text(4) for _ in range(chance.randint(1, 3))], text(16)
        prompt = texts[0] + "".join(f"{{v{n}}}{each}" for n, each in enumerate(texts[1:]))
        expected = "".join(texts).strip() and by_pattern(texts, logged)
        assert holds_prompt(prompt, logged) == bool(expected)
        if expected:
            before, *values, after = expected.groups()
            values = {f"v{n}": value.strip() for n, value in enumerate(values)}
            assert filled_in(prompt, logged) == (before, values, after)
            held += 1
    assert 500 < held < 2500


def test_a_blank_may_be_named_in_any_script():
    names = {"気分", "настроение", "स्मृति", "อารมณ์", "user-name"}
    assert blanks_in(" ".join(f"{{{name}}}" for name in names) + ' {"a": 1} {2}') == names
