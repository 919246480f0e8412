import ast
import inspect
import re
from pathlib import Path

import pytest

import swaygate
from swaygate_cli.main import COMMANDS
from tests.support.places import ROOT


def test_type_checkers_see_the_names_that_load():
    tree = ast.parse(Path(swaygate.__file__).read_text())
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias)}
    assert typed - {None, "__version__"} == set(swaygate.__all__)


def test_every_command_but_the_servers_has_its_function():
    named_otherwise = {"keys": "public_keys", "convert": "read_logs", "best-of-n": "best_of_n"}
    wanted = {named_otherwise.get(name, name) for name in COMMANDS} - {"serve", "review"}
    assert wanted <= set(swaygate.__all__)


@pytest.mark.parametrize("name", swaygate.__all__)
def test_a_name_is_documented(name):
    assert f"`{name}" in (ROOT / "docs/python.md").read_text()
    if inspect.isfunction(exported := getattr(swaygate, name)):
        assert re.search("[Rr]aises|errors", exported.__doc__)


def test_no_message_below_the_command_names_a_flag():
    folders = ("solver", "gate", "audit", "library", "service")
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        source = re.sub(r'"\n +f?"', "", path.read_text())  # joins a wrapped message
        outside_commands = re.sub(r"swaygate [a-z][^`\n]*", "", source)
        assert not re.search(r"(?<![\w-])--[a-z].*", outside_commands), path
