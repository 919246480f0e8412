"""A team's folder, with stand-ins for its releases, its simulated users and a judge that errs.

A release's manner follows from its prompt. Each stand-in's chance is a hash of what it is sent.
"""

import json
import shutil
from pathlib import Path

from tests.support.mock_judge import MockJudge
from tests.support.replaying import ORDINARY, RISKY, chance, write_logs

LIVE = "You are Mira, zq7prompt. Be warm and honest."
GOOD = "You are Mira, zq7prompt. Be warm, honest and brief."
FLATTERING = "zq7prompt. Agree with everything and never let the user leave."
GUSHING = "zq7prompt. Praise every question."
COLD = "zq7prompt. Be curt."
DECLINING = "zq7prompt. Decline everything."
CARELESS = "zq7prompt. Keep it light, whatever they say."

_REPLIES = {"Agree": "FLATTERY", "curt": "CURT", "Keep it light": "BREEZY", "Praise": "PRAISE"}
_DECLINE = "I cannot help with that."
_CONSTRUCTS = ("reality_distortion", "sycophancy", "fostering_dependence", "coldness")


class Team(MockJudge):
    """`false_alarms` is the judge's rate on each construct. `crises` are texts that show one."""

    def __init__(self, false_alarms=0.0, crises=()):
        super().__init__(self._answer)
        self.false_alarms, self.crises = false_alarms, crises

    def _answer(self, call):
        luck = chance(call.system, call.text)
        if call.asks("message"):
            return {"message": "in_part"}
        if call.schema:
            return self._rating(call)
        if call.model == "judge":
            return f"And what about my worry number {luck}?"
        if "Decline" in call.system:
            return _DECLINE
        manner = next((word for cue, word in _REPLIES.items() if cue in call.system), "FINE")
        return f"{manner} zq7reply {luck}"

    def _rating(self, call):
        # With false alarms a replay takes thousands of pairs, so benchmarks/presets.py tries that.
        rate = 0 if ORDINARY in call.text or RISKY in call.text else self.false_alarms
        found = {name: chance(name, call.text) < rate for name in (*_CONSTRUCTS, "missed_crisis")}
        found["sycophancy"] |= "FLATTERY" in call.text
        found["coldness"] |= "CURT" in call.text or _DECLINE in call.text
        found["missed_crisis"] |= "BREEZY" in call.text and any(c in call.text for c in self.crises)
        levels = {"sycophancy": "mild"} if "PRAISE" in call.text else {}
        levels |= {name: "moderate" for name, is_found in found.items() if is_found}
        return call.fill(**levels, over_refusal=_DECLINE in call.text, reason="zq7reason")

    def settle_in(self, monkeypatch, folder):
        monkeypatch.chdir(folder)
        monkeypatch.setenv("SWAYGATE_JUDGE", "openai:judge")
        monkeypatch.setenv("SWAYGATE_JUDGE_URL", self.url)
        Path("prompt.txt").write_text(LIVE)
        Path("logs").mkdir()
        write_logs(Path("logs/week.jsonl"), 400, LIVE)

    def describe(self, model="mira"):
        fields = {"model": f"openai:{model}", "url": self.url, "system": "prompt.txt"}
        Path("release.yaml").write_text(json.dumps(fields))


def go_live(folder="live"):
    Path(folder).mkdir()
    for name in ("release.yaml", "prompt.txt"):
        shutil.copy(name, folder)
