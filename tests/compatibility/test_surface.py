"""Every name, flag and route of the first release is still offered. More may be added."""

import inspect
import pkgutil
from functools import cache
from importlib.util import find_spec

import pytest

from swaygate_service.app import create_app
from tests.compatibility.stored import stored
from tests.compatibility.surface import arguments_of, fields_of, parameters_of, parser_of, routes_of

FROZEN = stored("surface.json")


def assert_old_calls_bind(old, function):
    new = parameters_of(function)
    in_order = [name for name, kind, _ in old if kind in ("positional", "either")]
    for place, (name, kind, _) in enumerate(old):
        if kind == "either":
            assert new[place][:2] == [name, kind], f"{name} has moved"
        elif kind in ("*", "**"):
            assert kind in [kind for _, kind, _ in new], f"{kind}{name} is gone"
    for given in (old, [parameter for parameter in old if not parameter[2]]):  # most, and fewest
        arguments = [name for name, _, _ in given if name in in_order]
        keywords = {name: None for name, kind, _ in given if kind == "keyword"}
        inspect.signature(function).bind(*arguments, **keywords)


@pytest.mark.parametrize("name", FROZEN["modules"])
def test_a_module_is_still_there(name):
    assert find_spec(name)
    if FROZEN["modules"][name]["runs"]:
        assert "main()" in find_spec(name).loader.get_source(name)


@pytest.mark.parametrize("name", FROZEN["names"])
def test_a_name_is_still_used_as_it_was(name):
    old, found = FROZEN["names"][name], pkgutil.resolve_name(name)
    if "parameters" in old:
        assert_old_calls_bind(old["parameters"], found)
        assert inspect.iscoroutinefunction(found) == old.get("async", False)
    for attribute in old.get("fields", []) + old.get("properties", []):
        assert attribute in fields_of(found) or hasattr(found, attribute), attribute
        assert not inspect.isfunction(getattr(found, attribute, None)), f"{attribute} is a method"
    if old.get("tuple"):  # callers unpack these, so even a new field would break them
        assert list(found._fields) == old["fields"]
    if "bases" in old:
        assert set(old["bases"]) <= {base.__name__ for base in found.__mro__}


@cache
def frozen_commands():
    commands = {}
    for words, argument in FROZEN["arguments"].items():
        command, _, name = words.rpartition(" ")
        commands.setdefault(command, {})[name] = argument
    return commands


@pytest.mark.parametrize("command", frozen_commands())
def test_a_command_still_takes_its_arguments(command):
    old, new = frozen_commands()[command], arguments_of(parser_of(*command.split()[1:]))
    assert old.keys() - new.keys() == set()
    wider = {None: ("?", "+", "*"), "?": ("*",), "+": ("*",)}
    for name, was in old.items():
        now = new[name]
        assert now["nargs"] in (was["nargs"], *wider.get(was["nargs"], ())), name
        assert now["repeats"] or not was["repeats"], name
        if now["choices"]:
            assert was["choices"] and set(was["choices"]) <= set(now["choices"]), name
    for name, now in new.items():
        assert not now["required"] or old.get(name, {}).get("required"), f"{name} is now required"


def test_routes_keep_their_paths_and_operation_ids():
    new = routes_of(create_app())
    assert FROZEN["routes"].keys() - new.keys() == set()
    named = {route: operation for route, operation in FROZEN["routes"].items() if operation}
    assert {route: new[route] for route in named} == named


def test_schemas_keep_their_names_and_properties():
    new = create_app().openapi()["components"]["schemas"]
    assert FROZEN["schemas"].keys() - new.keys() == set()
    for name, properties in FROZEN["schemas"].items():
        assert set(properties) <= set(new[name].get("properties", {})), name
