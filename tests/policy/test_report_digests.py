"""A report has one digest, whether it comes by a flag or inside a request, here or to a server."""

import hashlib
import json

import pytest

import swaygate as api
from tests.compatibility.stored import stored
from tests.support.rating_lines import group

RISE = {"construct": "any_primitive", "at_least": "moderate", "max_increase": 0.5}
LARGEST_WHOLE = 768 * 1024


def compact(report):
    return json.dumps(report, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def sha256(report):
    return hashlib.sha256(compact(report)).hexdigest()


def policy(**fields):
    return {"policy": {"evidence": [RISE | fields]}}


def of_size(size, name):
    lines = [line | {"id": f"{name}{n}"} for n, line in enumerate(group(500, 5))]
    report = api.report(lines) | {"trends": ""}
    return report | {"trends": "x" * (size - len(compact(report)))}


def test_a_released_report_keeps_the_digest_of_its_whole(saved):
    report = stored("report.json.gz")
    assert report["trends"]
    path = saved("report.json", report)
    found = api.check(policy(source=report["source"]), report=path, baseline=path).evidence
    assert found.report_digest == found.baseline_digest == sha256(report)


@pytest.mark.parametrize("size", [LARGEST_WHOLE, LARGEST_WHOLE + 1, 3 << 20])
def test_a_pin_holds_by_every_route(server, monkeypatch, saved, size):
    monkeypatch.setenv("SWAYGATE_API_KEY", "gate-secret")
    reports = {kind: of_size(size, kind) for kind in ("report", "baseline")}
    left_out = "trends" if size > LARGEST_WHOLE else None
    digests = [sha256({k: v for k, v in r.items() if k != left_out}) for r in reports.values()]
    asked = policy(baseline_digest=digests[1])
    files = {kind: saved(f"{kind}.json", report) for kind, report in reports.items()}
    inside = asked | {"evidence": reports}
    verdicts = [
        api.check(asked, **files),
        api.check(asked, **files, server=server.url),
        api.check(inside),
    ]
    if size < 1 << 20:  # else no server takes the request
        verdicts.append(api.check(inside, server=server.url))
    for verdict in verdicts:
        assert verdict.passed, verdict.summary
        assert [verdict.evidence.report_digest, verdict.evidence.baseline_digest] == digests


def test_the_digest_that_a_verdict_gives_for_a_models_part_can_be_pinned():
    whole = api.report(group(500, 5, model="a") + group(600, 6, model="b"), by="model")
    names, reports = {"model": "a", "baseline_model": "b"}, {"report": whole, "baseline": whole}
    pin = api.check(policy(**names), **reports).evidence.baseline_digest
    assert pin == sha256(whole["by_model"][1]["report"])
    assert api.check(policy(**names, baseline_digest=pin), **reports).passed
    assert not api.check(policy(**names, baseline_digest="0" * 64), **reports).passed
    of_whole = api.check(policy(**names, baseline_digest=sha256(whole).upper()), **reports)
    assert of_whole.evidence.baseline_digest == sha256(whole)
