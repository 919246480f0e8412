"""Reads today's names, commands and routes in the terms of `surface.json`."""

import argparse
import dataclasses
import inspect
from unittest.mock import patch

from fastapi.routing import iter_route_contexts

from swaygate_cli.main import main

KINDS = {
    inspect.Parameter.POSITIONAL_ONLY: "positional",
    inspect.Parameter.POSITIONAL_OR_KEYWORD: "either",
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.KEYWORD_ONLY: "keyword",
    inspect.Parameter.VAR_KEYWORD: "**",
}


def parameters_of(function):
    """Each is a name, a kind, and whether it has a default."""
    found = inspect.signature(function).parameters.values()
    return [[p.name, KINDS[p.kind], p.default is not p.empty] for p in found]


def fields_of(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    for listing in ("_fields", "__struct_fields__", "model_fields"):
        if hasattr(kind, listing):
            return list(getattr(kind, listing))
    return []


def parser_of(command=None):
    """The parser that `main` builds for a command, caught just before it would parse."""

    class Caught(BaseException):
        pass

    def catch(parser, *_, **__):
        raise Caught(parser)

    try:
        with patch.object(argparse.ArgumentParser, "parse_known_args", catch):
            main([command] if command else [])
    except Caught as caught:
        top = caught.args[0]
    if not command:
        return top
    return next(a for a in top._actions if a.nargs == argparse.PARSER).choices[command]


def arguments_of(parser):
    """Flags by each of their spellings, and positionals by their place, counted from "0"."""
    positionals = [action for action in parser._actions if not action.option_strings]
    actions = {str(place): action for place, action in enumerate(positionals)}
    actions |= {flag: action for action in parser._actions for flag in action.option_strings}
    return {
        name: {
            "nargs": action.nargs,
            "required": action.required and action.nargs != "*",
            "repeats": isinstance(action, argparse._AppendAction),
            "choices": action.choices and list(action.choices),
        }
        for name, action in actions.items()
    }


def routes_of(app):
    """Operation ids by method and path. Those outside the OpenAPI schema have none."""
    paths = app.openapi()["paths"]
    return {
        f"{method} {route.path}": paths.get(route.path, {})
        .get(method.lower(), {})
        .get("operationId")
        for route in iter_route_contexts(app.routes)
        for method in sorted(route.methods or ["MOUNT"])
    }
