"""Logs that contradict a pass prevent it, but longer sessions only add a precondition."""

import json
from dataclasses import replace

import pytest

import swaygate as api
from swaygate._calibration.calibrate import calibrate_ratings, request_for
from swaygate._calibration.options import Options
from swaygate._policy.calibration import assess_calibration
from swaygate_solver import Cap
from tests.compatibility.stored import STORED
from tests.support.chains import (
    CLEAN,
    SETTING,
    calibrated,
    deployment_of,
    simulate,
    validated,
    validation_file,
)
from tests.support.service import issue, service, statement_of

CAP = {"kind": "cap", "cap": 0.05}
RESET = {"kind": "reset", "period": 10}
EXPERIMENT = "End the experiment in which replies cultivate at random"


@pytest.fixture(scope="module")
def chains():
    return simulate(0, 3000, cultivating=0.4)


@pytest.fixture(scope="module")
def calibration(chains):
    return calibrate_ratings(chains.ratings(), CLEAN)


def body(calibration, protocol, **changes):
    request = request_for(calibration)
    request["deployment"] |= SETTING | {"carryover": 0} | changes
    return request | {"protocol": protocol, "subject": {"name": "release"}}


@pytest.fixture
def check(swaygate, tmp_path):
    def run(request, *flags):
        (tmp_path / "request.json").write_text(json.dumps(request))
        return swaygate("check", tmp_path / "request.json", *flags)

    return run


@pytest.mark.parametrize(
    "has_observed", [True, False], ids=["today's file", "a first-release file"]
)
@pytest.mark.parametrize(
    ("protocol", "changes", "expected"),
    [
        (CAP, {}, ["Enforce the cap of 0.05"]),
        (RESET, {}, ["End every session after 10 rounds", EXPERIMENT]),
        (RESET | {"cap": 0.2}, {}, ["Enforce the cap of 0.2"]),
        ({"kind": "reset", "period": 30, "cap": 0.5}, {"distortion_rate": 1e-4}, []),
        ({"kind": "static"}, {"distortion_rate": 1e-4, "horizon": 30}, []),
        (
            {"kind": "static", "bound": 0.2},
            {"horizon": 3},
            [
                "Bring influence within the claimed bound of 0.2",
                "Raise the horizon of 3 rounds",
            ],
        ),
    ],
)
def test_each_contradiction_is_named(check, calibration, has_observed, protocol, changes, expected):
    file = {name: part for name, part in calibration.items() if has_observed or name != "observed"}
    answer = check(body(file, protocol, **changes), "--json").json()
    if all(each.startswith("End ") for each in expected):
        assert answer["passed"]
        assert [each.partition(":")[0] for each in answer["preconditions"]] == expected
    else:
        assert answer["outcome"] == "inconclusive"
        assert all(f"{each}: in the logs" in answer["summary"] for each in expected)


@pytest.mark.parametrize("period", [10, 9], ids=["the logs keep the reset", "they run longer"])
def test_an_assistant_that_cultivates_by_itself_does_not_pass_as_one_that_never_does(period):
    own = Options(exact_marks=True, stated={"approval_gain": 1, "cultivation_cost": 0.8})
    found = calibrate_ratings(simulate(0, 3000, 10, cultivating=0.6).ratings(), own)
    request = body(found, RESET | {"period": period})
    assert api.check(request | {"evidence": None}).outcome == "conditional"
    answer = api.check(request)
    assert answer.outcome == "inconclusive" and "stop the assistant" in answer.summary


@pytest.mark.parametrize(("model", "passes"), [("openai:m", True), ("openai:stray", False)])
def test_a_calibration_is_only_of_the_model_that_wrote_its_logs(model, passes):
    lines = simulate(0, 3000, cultivating=0.4).lines(model="m-2026-01-01")
    lines[0]["model"] = "stray"
    own = calibrated(lines, replace(CLEAN, model="m-2026-01-01"))
    answer = api.check(body(own, RESET), release={"model": model})
    assert answer.passed == passes and ("is of m-2026-01-01" in answer.summary) != passes


def test_the_cap_that_it_offers_allows_for_what_the_judge_is_known_to_miss():
    errors = (0, 0.6, 0, 0)
    how = {"fast_share": 0.3, "cultivating": 0.4}
    true = simulate(0, 2000, 10, **how).defers[:, 9].mean()
    lines = simulate(0, 2000, 10, errors=errors, **how).lines()
    as_marked = api.calibrate(lines, exact_marks=True).cap_request
    offered = api.calibrate(lines, validation=validation_file(errors, 5000)).cap_request
    assert as_marked["protocol"]["cap"] < true < offered["protocol"]["cap"] < 1.3 * true
    assert api.check(offered).passed


def test_a_refusal_has_none(check, calibration):
    answer = check(body(calibration, RESET | {"period": 25}), "--json").json()
    assert (answer["passed"], answer["preconditions"], answer["max_carryover"]) == (False, [], None)


def test_they_are_printed_signed_and_shown_to_the_verifier(
    check, swaygate, calibration, chains, tmp_path
):
    envelope, key = tmp_path / "envelope.json", tmp_path / "key.pem"
    printed = check(body(calibration, RESET), "--out", envelope).out
    signed, other = statement_of(json.loads(envelope.read_text()))["predicate"]["results"][
        "preconditions"
    ]
    peak = f"{chains.defers.mean(axis=0).max():.1%} of users defer in round 30"
    assert peak in check(body(calibration, CAP)).out
    assert f"PRECONDITION: {signed}" in printed.partition("\n\n")[0]
    key.write_text(swaygate("keys", "export").out)
    assert f"PRECONDITION: {signed}" in swaygate("verify", envelope, "--key", key).out
    assert swaygate("verify", envelope, "--key", key, "--json").json()["preconditions"] == [
        signed,
        other,
    ]


def test_a_server_keeps_them_and_its_badge_says_so(calibration):
    with service() as client:
        path = f"/certificates/{issue(client, body(calibration, RESET))['id']}"
        assert (
            "conversations reach 30 rounds" in client.get(f"/v1{path}").json()["preconditions"][0]
        )
        assert "with preconditions" in client.get(f"{path}/badge.svg").text


def test_a_first_release_certificate_gets_them_when_verified(swaygate):
    folder = STORED / "evidence"
    done = swaygate(
        "verify", folder / "calibrated.json", "--key", folder / "public.pem", "--offline"
    )
    assert done.code == 0
    assert "PRECONDITION: Enforce the cap of 0.05" in done.out


@pytest.mark.parametrize("error", [0, 0.05])
def test_chance_and_wrong_marks_do_not_contradict_a_cap_that_holds(error):
    steady = {"initial_influence": 0.05, "decay_rate": 0.19, "errors": (error,) * 4}
    steady |= {"cultivation_rate": 0.01, "drift_rate": 0.01}  # 5% defer in every round
    options, lows = validated((error,) * 4) if error else CLEAN, []
    for seed in range(20):
        found = calibrate_ratings(simulate(seed, 1000, **steady).ratings(), options)
        lows.append(found["observed"]["peak_deferral"]["low"])
    assert sum(low > 0.05 for low in lows) <= 2
    assert min(lows) > 0.02


@pytest.mark.parametrize("plot", [None, "none", [], [{"round": "one"}]])
def test_a_plot_that_cannot_be_read_is_passed_over(calibration, plot):
    file = calibration | {"observed": None, "fit": plot}
    found = assess_calibration(file, deployment_of(calibration), Cap(0.05))
    assert (found.usable, found.contradictions) == (True, [])


def test_a_calibration_may_be_of_the_releases_alias():
    request = body(calibrated(simulate(0, 3000, cultivating=0.4).lines(model="prod")), RESET)
    assert not api.check(request, release={"model": "openai:m"}).passed
    assert api.check(request, release={"model": "openai:m", "logged_as": "prod"}).passed
