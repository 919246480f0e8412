"""The first release's command refuses an answer that echoes an input field it does not know."""

import json

import pytest

from tests.compatibility.stored import stored
from tests.support.deployments import request
from tests.support.evidence import CONSTRUCT, plain_report
from tests.support.service import service

KNOWN = stored("surface.json")["schemas"]
CHECK = {"construct": CONSTRUCT, "at_least": "moderate", "max_rate": 0.3}
BODY = request(policy={"evidence": [CHECK]}, subject={"name": "m"})


@pytest.mark.parametrize("route", ["evaluations", "certificates"])
def test_a_newer_input_is_echoed_only_if_it_is_used(route):
    body = json.loads(json.dumps(BODY)) | {"evidence": {"report": plain_report(0, 100)}}
    with service() as client:
        answer = client.post(f"/v1/{route}", json=body).json()
        body["deployment"]["carryover"] = 0.25
        body["policy"] |= {"max_silence_days": 2, "evidence": [CHECK | {"unit": "user"}]}
        newer = client.post(f"/v1/{route}", json=body).json()["inputs"]
    inputs = answer["inputs"]
    assert set(inputs["deployment"]) == set(KNOWN["Deployment"])
    assert set(inputs["policy"]) == set(KNOWN["Policy"])
    for check in (inputs["policy"]["evidence"][0], answer["evidence"]["checks"][0]["check"]):
        assert set(check) == set(KNOWN["EvidenceCheck"])
    assert (newer["deployment"]["carryover"], newer["policy"]["max_silence_days"]) == (0.25, 2)
    assert newer["policy"]["evidence"][0]["unit"] == "user"
