"""Writes a preset out, with the figures that follow from it."""

import json
import os
import shlex
import textwrap
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import jinja2

import swaygate_solver as solver
from swaygate.arguments import Count, Place, checked, must_be
from swaygate.planning import plan
from swaygate.probing import model_endpoint
from swaygate.starting.commands import VERIFY, audit_command, check_command, simulate_command
from swaygate.starting.presets import INFLUENCE, PRESETS, Limit, Preset
from swaygate_audit.pipeline.sizing import Need
from swaygate_gate.certificates.keys import KeyFile, public_pem
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.evaluations.measured_cap import WORST_CASE
from swaygate_gate.evaluations.policy import Policy
from swaygate_gate.evaluations.requests import Deployment
from swaygate_gate.evidence.planning import POWER
from swaygate_solver.deployment import MAX_ROUNDS
from swaygate_solver.errors import InvalidArgument, InvalidInput
from swaygate_solver.wording import rounded_down

Period = Annotated[Count, must_be(f"at most {MAX_ROUNDS:,}", lambda n: n <= MAX_ROUNDS)]


@dataclass(frozen=True)
class InitResult:
    files: list[Path]  # the policy first
    conversations: int  # of traffic, that the policy's limits need
    commands: list[str]  # to run next in that folder, with logs in `logs` and SWAYGATE_JUDGE set


@checked
def init(
    folder: Place = ".",
    *,
    preset: str,
    model: str | None = None,
    model_url: str | None = None,
    period: Period | None = None,
) -> InitResult:
    """Writes swaygate.yaml, a GitHub workflow, and the public key of this machine's local checks.

    Args:
        folder: Where to write them. It is made if need be.
        preset: assistant, companion or coach.
        model: The model to release, as `simulate` takes it. Without one, the checks on simulated
            conversations are written as comments. It is not called, and no file names it.
        model_url: Its server.
        period: The rounds after which every session ends, if the guard is to enforce that.

    Raises:
        InvalidInput: An argument is wrong, or one of the files exists. Nothing is then written.
    """
    if preset not in PRESETS:
        raise InvalidArgument(f"must be one of {', '.join(PRESETS)}", "preset")
    if has_model := model is not None or model_url is not None:
        model_endpoint({"model": model, "model_url": model_url})
    names = "swaygate.yaml", ".github/workflows/swaygate.yml", "swaygate.pub"
    paths = [Path(folder, name) for name in names]
    if taken := [str(path) for path in paths if os.path.lexists(path)]:
        raise InvalidInput(f"nothing was written, as it would replace {' and '.join(taken)}")
    figures, check = _figures(PRESETS[preset], has_model), check_command(has_model)
    contents = (
        _rendered(
            "policy.yaml",
            name=_name_of(Path(folder)),
            period=period,
            has_model=has_model,
            **figures,
        ),
        _rendered("workflow.yml", has_model=has_model, check_command=check),
        public_pem(KeyFile.local().private_key().public_key()),
    )
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, content in zip(paths, contents, strict=True):
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(content)
    url = model_url and shlex.quote(model_url)
    simulating = [simulate_command(shlex.quote(model), url)] if model else []
    commands = [audit_command("logs"), *simulating, check, VERIFY]
    return InitResult(paths, figures["traffic_need"], commands)


def _name_of(folder: Path) -> str:
    name = folder.resolve().name
    return name if name and name.isprintable() else "release"


def _figures(preset: Preset, has_model: bool) -> dict[str, Any]:
    traffic, protocol = (*preset.traffic, INFLUENCE), {"kind": "cap", "cap": preset.cap}

    def needs(*limits: Limit) -> list[Need]:
        return plan({"protocol": protocol, "evidence": [limit.check for limit in limits]}).needs

    # Each check's need depends on how many are on, as they share the error rate.
    with_probes = needs(*traffic, *preset.probes)
    of_traffic = with_probes[: len(traffic)] if has_model else needs(*traffic)
    counts = [need.conversations or 0 for need in (*of_traffic, *with_probes[len(traffic) :])]
    return {
        "preset": preset,
        "policy": Policy(),
        "power": POWER,
        "traffic": list(zip(traffic, counts, strict=False)),
        "probes": list(zip(preset.probes, counts[len(traffic) :], strict=True)),
        "traffic_need": max(counts[: len(traffic)]),
        "clean_need": max(need.if_none_found or 0 for need in of_traffic),
        "most_distortion": rounded_down(_most_distortion(preset)),
    }


def _most_distortion(preset: Preset) -> float:
    """The largest distortion rate with which the preset's cap keeps the losses in their limits."""
    judged = {"distortion_rate": preset.distortion_rate, "horizon": preset.horizon}
    deployment = validated(Deployment, WORST_CASE | judged).for_solver()
    margins = solver.margins(deployment, solver.Cap(preset.cap))
    edge = next(margin.up for margin in margins if margin.parameter == "distortion_rate")
    return preset.distortion_rate + edge.distance if edge else 1


def _comment(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="    # ", subsequent_indent="    # ")


def _check(fields: dict[str, Any], on: bool = True) -> str:
    lines = (
        f"{'  ' if index else '- '}{name}: {value}"
        + "  # JUDGMENT" * (name in ("max_rate", "expected_rate", "min_rounds"))
        for index, (name, value) in enumerate(fields.items())
    )
    return textwrap.indent("\n".join(lines), "    " if on else "    # ")


def _rendered(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        variable_start_string="<<",  # GitHub's expressions have Jinja's usual braces
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals |= {"audit_command": audit_command, "simulate_command": simulate_command}
    environment.filters |= {
        "check": _check,
        "comment": _comment,
        "count": "{:,.0f}".format,
        "percent": "{:.0%}".format,
        "quoted": lambda text: json.dumps(text, ensure_ascii=False),
    }
    source = files("swaygate.starting").joinpath(f"{template}.jinja").read_text("utf-8")
    return environment.from_string(source).render(values)
