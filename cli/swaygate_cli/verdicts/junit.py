"""A verdict as JUnit XML. It has a failure or an error exactly when the gate did not pass."""

from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from swaygate_cli.terminal import printable
from swaygate_cli.verdicts.words import ADVISOR_NAMES, headline, reasons
from swaygate_gate.evaluations.responses import Evaluation
from swaygate_solver.wording import FIGURE_NAMES, rounded_up


class _Case(NamedTuple):
    name: str
    fault: str | None  # "failure" or "error"
    message: str


def _document(name: str, cases: list[_Case]) -> bytes:
    faults = [case.fault for case in cases]
    counts = {
        "tests": str(len(cases)),
        "failures": str(faults.count("failure")),
        "errors": str(faults.count("error")),
    }
    suites = Element("testsuites", counts)
    suite = SubElement(suites, "testsuite", counts, name=f"swaygate: {printable(name)}")
    for case in cases:
        element = SubElement(suite, "testcase", classname=printable(name), name=case.name)
        message = printable(case.message)
        attributes = {"message": message} if case.fault else {}
        SubElement(element, case.fault or "system-out", attributes).text = message
    indent(suites)
    document: bytes = tostring(suites, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def as_junit(name: str, answer: Evaluation) -> bytes:
    def case(title: str, held: bool, message: str) -> _Case:
        return _Case(title, None if held else "failure", message)

    cases = [case("outcome", answer.passed, " ".join([f"{headline(answer)}.", *reasons(answer)]))]
    # The limits that count are those for the advisor that the incentive predicts.
    worst_holds = all(c.held for c in answer.checks if c.advisor == "any_advisor")
    tempted = answer.incentive and answer.incentive.cultivation_pays
    trusted = answer.inputs.policy.accept_conditional and not tempted
    advisor = "non_cultivating" if trusted and not worst_holds else "any_advisor"
    for check in answer.checks:
        if check.advisor == advisor:
            title = f"{FIGURE_NAMES[check.name]} ({ADVISOR_NAMES[check.advisor]})"
            message = f"{rounded_up(check.figure)} against a limit of {check.limit}"
            cases.append(case(title, check.held, message))
    for number, found in enumerate(answer.evidence.checks if answer.evidence else [], 1):
        title = f"evidence {number}: {found.check.construct_name}"
        title += f" ({found.check.source})" if answer.evidence and answer.evidence.sources else ""
        cases.append(case(title, found.outcome == "pass", found.summary))
    return _document(name, cases)


def is_own(path: Path) -> bool:
    """Whether a check wrote the file at `path`."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1024)
    return start.startswith(b"<?xml") and b' name="swaygate: ' in start


def error_as_junit(name: str, cause: str) -> bytes:
    return _document(name, [_Case("outcome", "error", cause)])
