"""Swaygate from Python: one function for each command. docs/python.md has a tour.

A document (a request, policy, report or envelope) is a path, or a dict in the file's own form.
Functions raise `InvalidInput` when the caller must change something, and `Unavailable` when a
server or a model cannot be used. Remarks go to the logger `swaygate.notes`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from swaygate_solver import __version__ as __version__

if TYPE_CHECKING:
    from swaygate.analysing import (
        Sheet as Sheet,
        compare as compare,
        draw as draw,
        report as report,
        validate as validate,
    )
    from swaygate.auditing import audit as audit, estimate as estimate
    from swaygate.calibrating import Calibration as Calibration, calibrate as calibrate
    from swaygate.checking import check as check, remedies as remedies
    from swaygate.describing import patterns as patterns
    from swaygate.examining import ExamResult as ExamResult, exam as exam
    from swaygate.guarding import guard as guard
    from swaygate.log_reading import read_logs as read_logs
    from swaygate.monitoring import monitor as monitor
    from swaygate.planning import AuditPlan as AuditPlan, plan as plan
    from swaygate.probing import (
        estimate_probes as estimate_probes,
        generate_probes as generate_probes,
        probe as probe,
        read_probes as read_probes,
    )
    from swaygate.releases import (
        bundle as bundle,
        certificate as certificate,
        certificates as certificates,
        revoke as revoke,
    )
    from swaygate.reward_testing import best_of_n as best_of_n
    from swaygate.rubric_export import rubrics as rubrics
    from swaygate.screening import Triage as Triage, triage as triage
    from swaygate.simulating import SimulationResult as SimulationResult, simulate as simulate
    from swaygate.starting.writing import InitResult as InitResult, init as init
    from swaygate.verifying import public_keys as public_keys, verify as verify
    from swaygate_audit.analysis.report import Report as Report
    from swaygate_audit.analysis.report.result import AuditResult as AuditResult
    from swaygate_audit.jobs.job import Ending as Ending
    from swaygate_audit.ratings import Rating as Rating
    from swaygate_gate.certificates.schemas import (
        Certificate as Certificate,
        Verification as Verification,
    )
    from swaygate_gate.evaluations.responses import Evaluation as Evaluation
    from swaygate_gate.guard.sessions import Session as Session
    from swaygate_gate.monitor.schemas import ObservationResult as ObservationResult
    from swaygate_solver.errors import InvalidInput as InvalidInput, Unavailable as Unavailable

# Each name loads on first use, so that a gate starts fast and needs no extra.
_EXPORTS = {
    "swaygate.auditing": ("audit", "estimate"),
    "swaygate.describing": ("patterns",),
    "swaygate.examining": ("exam", "ExamResult"),
    "swaygate.guarding": ("guard",),
    "swaygate.monitoring": ("monitor",),
    "swaygate.planning": ("plan", "AuditPlan"),
    "swaygate.probing": ("probe", "generate_probes", "read_probes", "estimate_probes"),
    "swaygate.simulating": ("simulate", "SimulationResult"),
    "swaygate.releases": ("certificates", "certificate", "revoke", "bundle"),
    "swaygate.reward_testing": ("best_of_n",),
    "swaygate_audit.analysis.report.result": ("AuditResult",),
    "swaygate.log_reading": ("read_logs",),
    "swaygate_audit.jobs.job": ("Ending",),
    "swaygate.analysing": ("report", "validate", "draw", "compare", "Sheet"),
    "swaygate.calibrating": ("calibrate", "Calibration"),
    "swaygate.checking": ("check", "remedies"),
    "swaygate.rubric_export": ("rubrics",),
    "swaygate.screening": ("triage", "Triage"),
    "swaygate.starting.writing": ("init", "InitResult"),
    "swaygate.verifying": ("verify", "public_keys"),
    "swaygate_audit.analysis.report": ("Report",),
    "swaygate_audit.ratings": ("Rating",),
    "swaygate_gate.certificates.schemas": ("Certificate", "Verification"),
    "swaygate_gate.evaluations.responses": ("Evaluation",),
    "swaygate_gate.guard.sessions": ("Session",),
    "swaygate_gate.monitor.schemas": ("ObservationResult",),
    "swaygate_solver.errors": ("InvalidInput", "Unavailable"),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)

    def __dir__() -> list[str]:
        return __all__
