"""docs/python.md says that a command's flags are its function's keywords."""

import argparse
import inspect
import json
import pydoc
import re
from xml.etree import ElementTree

import pytest

import swaygate as api
from swaygate._cli.main import COMMANDS
from tests.compatibility.test_interface import parser_of
from tests.support.audits import write_logs
from tests.support.chains import simulate
from tests.support.deployments import request
from tests.support.places import ROOT
from tests.support.production import clean_report

SERVERS = {"serve", "guard", "review"}
ONLY_PRINTING = {"--help", "--json", "--csv", "--all"}
NAMED_OTHERWISE = {
    "keys": "public_keys",
    "convert": "read_logs",
    "best-of-n": "best_of_n",
    "certificates list": "certificates",
    "certificates show": "certificate",
    "certificates revoke": "revoke",
    "certificates bundle": "bundle",
}
# Such a flag asks for another kind of result, and so for another function.
OTHER_FUNCTIONS = {
    "run": {"--dry-run": "estimate_run"},
    "replay": {"--dry-run": "estimate_replay"},
    "audit": {"--dry-run": "estimate"},
    "simulate": {"--dry-run": "estimate_simulation"},
    "validate": {"--draw": "draw"},
    "probe": {
        "--dry-run": "estimate_probes",
        "--show": "read_probes",
        "--generate": "generate_probes",
    },
}
FUNCTIONS = [name for name in api.__all__ if inspect.isfunction(getattr(api, name))]


@pytest.mark.parametrize(
    "command", sorted({*COMMANDS, *NAMED_OTHERWISE} - SERVERS - {"certificates", "demo"})
)
def test_every_flag_is_a_keyword_with_the_same_default(command):
    others, parameters = OTHER_FUNCTIONS.get(command, {}), {}
    for name in (*others.values(), NAMED_OTHERWISE.get(command, command)):
        parameters |= inspect.signature(getattr(api, name)).parameters
    flags = {a.option_strings[-1]: a for a in parser_of(command)._actions if a.option_strings}
    assert others.keys() <= flags.keys()
    for flag in flags.keys() - ONLY_PRINTING - others.keys():
        parameter = parameters[flag.removeprefix("--").replace("-", "_")]
        assert flags[flag].dest == parameter.name
        assert flags[flag].default in (None, parameter.default)


ESTIMATED = {
    name: each["--dry-run"] for name, each in OTHER_FUNCTIONS.items() if "--dry-run" in each
}


@pytest.mark.parametrize("name", [*ESTIMATED, "generate_probes"])
def test_an_estimate_takes_every_keyword_of_what_it_estimates(name):
    assert {each for each in FUNCTIONS if each.startswith("estimate")} == {*ESTIMATED.values()}
    estimate = getattr(api, ESTIMATED.get(name, "estimate_probes"))
    taken = inspect.signature(estimate).parameters
    for keyword, wanted in inspect.signature(getattr(api, name)).parameters.items():
        assert keyword in taken
        assert wanted.default in (wanted.empty, taken[keyword].default), keyword


def test_a_simulation_is_estimated_alike_from_its_flags_and_its_keywords(swaygate, tmp_path):
    api.check(request(), out=tmp_path / "signed.json")
    given = {"model": "openai:m", "user_model": "openai:u", "limit": 2, "out": tmp_path / "out"}
    given |= {"user_model_url": "http://127.0.0.1:9/v1", "certificate": tmp_path / "signed.json"}
    flags = [
        word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", value)
    ]
    shown = swaygate("simulate", "--dry-run", *flags).out
    assert shown.split() == " ".join(api.estimate_simulation(**given).lines()).split()
    assert not given["out"].exists()


def test_the_manual_names_each_flag_that_is_no_keyword():
    manual = (ROOT / "docs/python.md").read_text("utf-8")
    for command, others in OTHER_FUNCTIONS.items():
        for flag, function in others.items():
            assert re.search(rf"\| `{command} {flag}( N)?` \| `{function}\b", manual)
    assert all(f"`{flag}`" in manual for flag in ONLY_PRINTING - {"--help"})


@pytest.mark.parametrize("command", sorted({*COMMANDS, *NAMED_OTHERWISE}))
def test_help_explains_each_argument_and_names_only_real_flags(swaygate, command):
    actions = [a for a in parser_of(command)._actions if a.nargs != argparse.PARSER]
    assert [action.dest for action in actions if not action.help] == []
    shown = swaygate(*command.split(), "--help")
    assert shown.code == 0
    named = re.findall(r"--[a-z-]+", re.sub("`.*?`", "", " ".join(a.help for a in actions)))
    assert set(named) <= {flag for action in actions for flag in action.option_strings}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_shows_every_argument_with_its_meaning(name):
    function = getattr(api, name)
    shown = pydoc.plain(pydoc.render_doc(function))
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert str(parameter) in shown
        assert re.search(rf"\n +{parameter.name}: \S", shown), parameter.name


def test_check_takes_report_and_junit(tmp_path):
    checks = [{"construct": "any_primitive", "at_least": "severe", "max_rate": 0.01}]
    asked, report = {"policy": {"evidence": checks}}, clean_report()
    (tmp_path / "report.json").write_text(json.dumps(report))
    expected, junit = api.check(asked, reports=[report]), tmp_path / "junit.xml"
    assert expected.passed
    for given in (report, [report], tmp_path, str(tmp_path)):
        assert (
            api.check(asked, report=given, junit=junit).evidence.checks == expected.evidence.checks
        )
    assert ElementTree.parse(junit).getroot().attrib == {
        "tests": "2",
        "failures": "0",
        "errors": "0",
    }
    with pytest.raises(api.InvalidInput):  # two of one source: neither name hides the other
        api.check(asked, report=report, reports=[report], junit=junit)
    assert ElementTree.parse(junit).findall(".//error")


def test_verify_takes_key_and_trusts_nothing_without_one(tmp_path):
    certificate = api.check(request(), out=tmp_path / "signed.json")
    new, old = api.public_keys(rotate=True)
    for keys in ({"key": old}, {"key": [new, old]}, {"key": new, "keys": [old]}):
        assert api.verify(certificate, **keys).valid
    assert not api.verify(certificate, key=new).valid
    with pytest.raises(api.InvalidInput, match="public key"):
        api.verify(certificate)


@pytest.mark.parametrize("role", ["patient=user", ["patient=user"], {"patient": "user"}])
def test_read_logs_takes_role(tmp_path, role):
    turns = [{"role": "patient", "content": "Hello."}, {"role": "doc", "content": "Hi."}]
    logs = write_logs(tmp_path / "logs.jsonl", [{"id": "a", "messages": turns}])
    [read] = api.read_logs(logs, role=role, roles={"doc": "assistant"})
    assert [message.role for message in read.messages] == ["user", "assistant"]


def test_calibrate_takes_state():
    ratings = simulate(0, 50, 10, cultivating=0.5).lines()
    stated = {"horizon": 200, "distortion_rate": {"low": 0.01, "high": 0.02}}
    expected = api.calibrate(ratings, exact_marks=True, stated=stated).request
    for state in (stated, ["horizon=200", "distortion_rate=0.01..0.02"]):
        assert api.calibrate(ratings, exact_marks=True, state=state).request == expected
    with pytest.raises(api.InvalidInput, match="horizon is stated twice"):
        api.calibrate(ratings, exact_marks=True, state="horizon=20", stated=stated)


def test_simulate_takes_key(tmp_path):
    with pytest.raises(api.InvalidInput, match="needs `certificate`"):
        api.simulate(out=tmp_path, model="openai:m", user_model="openai:u", key="public.pem")


@pytest.mark.parametrize("flag", ["--policy", "--subject", "--key"])
def test_an_unset_variable_is_not_taken_for_a_flag_left_out(swaygate, tmp_path, flag):
    api.check(request(), out=tmp_path / "signed.json")
    (tmp_path / "key.pem").write_text(api.public_keys()[0])
    words = "verify", tmp_path / "signed.json", "--key", tmp_path / "key.pem"
    assert swaygate(*words).code == 0
    refused = swaygate(*words, flag, "")
    assert refused.code == 2 and f"{flag}: is empty" in refused.err
