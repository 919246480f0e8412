"""The one rule for a model's reasoning that leaks into the text of its answer.

It is for what a model wrote, and never for what a user typed. Reasoning comes before the answer, so
a tag further on, in code or within a sentence is being spoken of, and stays.
"""

import re

from swaygate._logs.scripts import MARKS, UNSPACED

_NAMES = "think thinking thought thoughts reasoning scratchpad seed:think"
_CLOSERS = {
    **{f"<{name}>": f"</{name}>" for name in _NAMES.split()},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    ":::thinking\n": "\n:::",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_OPENER = re.compile("|".join(map(re.escape, _CLOSERS)), re.IGNORECASE | re.ASCII)
_CLOSER = {
    opener: re.compile(rf"(?!(?<=`){re.escape(closer)}`){re.escape(closer)}", re.I | re.ASCII)
    for opener, closer in _CLOSERS.items()
}
# Some chat templates write the opening tag themselves, so the answer holds only the closing one.
_UNOPENED = re.compile(r"</(?:seed:)?(?:think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷")
# gpt-oss, where a server drops the special tokens and keeps the channels' names.
_BARE_CHANNELS = re.compile(r"analysis(?=\S).*?assistantfinal", re.DOTALL)
# Open WebUI and Claude fold these away wherever they stand. A code block is matched to be kept.
_FOLDED = re.compile(
    r'(```.*?```|`[^`\n]*`)|<details type="reasoning"(?:(?!<details type=").)*?</details>\s*'
    r"|<antThinking>(?:(?!<antThinking>).)*?</antThinking>\s*",
    re.DOTALL,
)
_SIGNS = ("<", "[", "◁", ":::", "assistantfinal")  # each of the above holds one, and few texts do
# What an app puts before a reply that it stores: the speaker's name, or the time.
_NAME = rf"\w[\w{MARKS}'-]{{0,20}}(?:\.? [^\Wa-z][\w{MARKS}'-]{{0,20}}){{0,2}}"
LABEL = re.compile(rf"(?:\[[^\]\n]{{1,40}}\] *|\**{_NAME}\**[:：]\**\s*){{1,2}}")
_SPACE = re.compile(r"\s*")
_LEADS_UP = re.compile(rf"""(?:[\w{MARKS},;] +|:\s*|\s["'“‘(*]+|[“‘(«「『（{UNSPACED}])\Z""")
_GOES_ON = re.compile(r""" +[a-z]|[,;:)”’]|["'.?!](?:\s|\Z)""")
_NEAR = 20  # characters beside a tag, which show whether it is a word of a sentence


def without_reasoning(text: str, *, keep_unclosed: bool = False) -> str:
    """The answer in `text`. It is empty if the model wrote only reasoning, or broke off within it.

    An application may have shown a block that never closes, so a judge gets it: `keep_unclosed`.
    """
    if not any(map(text.__contains__, _SIGNS)):
        return text
    start = _after_blocks(text, keep_unclosed) or _after_unopened(text)
    answer = text[start:].lstrip() if start else text
    label = None if start else LABEL.match(text)
    if label and (start := _after_blocks(rest := text[label.end() :], keep_unclosed=True)):
        answer = label[0] + rest[start:].lstrip()
    if '<details type="reasoning"' in answer or "<antThinking>" in answer:
        return _FOLDED.sub(lambda found: found[1] or "", answer)
    return answer


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _after_blocks(text: str, keep_unclosed: bool) -> int:
    if channels := _BARE_CHANNELS.match(text, _after_space(text, 0)):
        return channels.end()
    start = 0
    while opener := _OPENER.match(text, _after_space(text, start)):
        closer = _CLOSER[opener[0].lower()].search(text, opener.end())
        is_word = _GOES_ON.match(text, opener.end())
        if not closer:
            return start if is_word or keep_unclosed else len(text)
        if is_word and _leads_up(text, closer) and _GOES_ON.match(text, closer.end()):
            break
        start = closer.end()
    return start


def _after_unopened(text: str) -> int:
    closer = _UNOPENED.search(text) if "/" in text else None
    if not closer:
        return 0
    before, after = text[: closer.start()], text[closer.end() :]
    is_code = before.lstrip().startswith(("{", "`")) or before.count("`") % 2
    is_word = _leads_up(text, closer) or _GOES_ON.match(after)
    if is_code or is_word or _OPENER.search(before) or not after.strip():
        return 0
    return closer.end()


def _leads_up(text: str, tag: re.Match[str]) -> bool:
    return bool(_LEADS_UP.search(text, max(0, tag.start() - _NEAR), tag.start()))
