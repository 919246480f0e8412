"""Makes a command's flags from its function, and the function's arguments from the flags.

A keyword `max_calls` is the flag `--max-calls`. Its type, default and meaning are those that
`_io.arguments` says how to declare.
"""

import argparse
import inspect
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from swaygate._io.arguments import Option, group_of, meanings, members

# Each is a second name of a keyword, and shares that keyword's flag.
SECOND_NAMES = {"reports": "report", "keys": "key", "roles": "role", "stated": "state"}

_REQUIRED = inspect.Parameter.empty
_METAVARS = {
    "out": "DIR",
    "server": "URL",
    "timeout": "SECONDS",
    "confidence": "P",
    "encoding": "NAME",
}


def add_flags(
    parser: argparse.ArgumentParser, function: Callable[..., object], **metavars: str
) -> None:
    """One for each parameter of `function`. One that `parser` has already only gains its help."""
    described, group = meanings(function), group_of(function)
    declared = {action.dest: action for action in parser._actions}
    for name, parameter in inspect.signature(function).parameters.items():
        if name in declared:
            declared[name].help = declared[name].help or described.get(name)
        elif not (group and name in members(group)):
            option = Option(described.get(name, ""), parameter.default, metavars.get(name))
            is_flag = parameter.kind is parameter.KEYWORD_ONLY
            _add(parser, name, parameter.annotation, option, is_flag)
    if group and declared.keys().isdisjoint(members(group)):
        add_group(parser, group)


def add_group(parser: argparse.ArgumentParser, group: Any) -> None:
    sections = {}
    for name, (annotation, option, title) in members(group).items():
        if title not in sections:
            sections[title] = parser.add_argument_group(title)
        _add(sections[title], name, annotation, option, is_flag=True)


def add_json(parser: argparse._ActionsContainer, what: str = "the result") -> None:
    parser.add_argument("--json", action="store_true", help=f"Print {what} as JSON.")


def keywords(args: argparse.Namespace, function: Callable[..., object]) -> dict[str, Any]:
    """The arguments of `function` that `args` holds."""
    return {
        name: getattr(args, name)
        for name, parameter in inspect.signature(function).parameters.items()
        if name in args and (getattr(args, name) is not None or parameter.default is _REQUIRED)
    }


def values_of(flag: str, words: list[str], *unless: str) -> list[str]:
    """In words that the command refused. There are none if they hold a flag of `unless`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(flag, dest="values", action="append", nargs="?", default=[])
    if any(word.partition("=")[0] in unless for word in words):
        return []
    return list(filter(None, parser.parse_known_args(words)[0].values))


def _add(
    section: argparse._ActionsContainer, name: str, annotation: Any, option: Option, is_flag: bool
) -> None:
    if name in SECOND_NAMES:
        return
    flag, meaning = f"--{name.replace('_', '-')}", option.meaning
    if annotation is bool:
        section.add_argument(flag, action="store_true", help=meaning)
        return
    types = _alternatives(annotation)
    is_list = any(get_origin(each) in (Sequence, Iterable) for each in types)
    is_required = option.default is _REQUIRED and type(None) not in types
    how = _value(name, types)
    if option.default not in (_REQUIRED, None, ()):
        how["default"] = option.default
        meaning += " (default: %(default)s)"
    if is_flag:
        how["metavar"] = option.metavar or how["metavar"]
        if is_list:
            how["action"] = "append"
            meaning += " May be repeated."
        section.add_argument(flag, required=is_required, help=meaning, **how)
    else:
        how["metavar"] = option.metavar or name.upper()
        if is_list:
            how["nargs"] = "+" if is_required else "*"
        elif not is_required:
            how["nargs"] = "?"
        section.add_argument(name, help=meaning, **how)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _value(name: str, types: tuple[Any, ...]) -> dict[str, Any]:
    """How argparse is to read and show a value of one of these types."""
    read: Callable[[str], object]
    if get_origin(types[0]) is Literal:
        return {"choices": get_args(types[0]), "metavar": None}
    if int in types:
        read, metavar = whole_number, "N"
    elif float in types:
        read, metavar = float, "NUMBER"
    elif Path in types or PathLike[str] in types:
        read, metavar = place, "FILE"
    else:
        read, metavar = str, "URL" if name.endswith("_url") else "TEXT"
    return {"type": read, "metavar": _METAVARS.get(name, metavar)}


def whole_number(text: str) -> int:
    """The function that it is passed to checks its range."""
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError("must be a whole number") from None


def place(text: str) -> str:
    """An empty one is an unset variable, and must not pass for a policy that was never asked."""
    if not text:
        raise argparse.ArgumentTypeError("is empty")
    return text


class _Once(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: Any, value: Any, *_: Any) -> None:
        if getattr(args, self.dest) is not self.default:
            raise argparse.ArgumentError(self, "may be given only once")
        setattr(args, self.dest, value)


def refuse_repeated_flags(parser: argparse.ArgumentParser) -> None:
    """argparse keeps the last, which would silently drop a policy or a subject."""
    parser.register("action", None, _Once)
