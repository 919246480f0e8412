# The public names. Type checkers read this list, and so does __init__.py.

from ._audit.audit import AuditResult as AuditResult, audit as audit, estimate as estimate
from ._audit.bill import Bill as Bill
from ._audit.rubrics import rubrics as rubrics
from ._audit.triage import Triage as Triage, triage as triage
from ._bundle.bundle import bundle as bundle
from ._calibration.calibrate import Calibration as Calibration, calibrate as calibrate
from ._certificates.check import check as check, remedies as remedies
from ._certificates.guard import Session as Session, guard as guard
from ._certificates.observations import ObservationResult as ObservationResult
from ._certificates.registry import (
    certificate as certificate,
    certificates as certificates,
    revoke as revoke,
)
from ._certificates.schemas import (
    Certificate as Certificate,
    Verification as Verification,
)
from ._certificates.verify import public_keys as public_keys, verify as verify
from ._init.init import InitResult as InitResult, init as init
from ._init.pull_requests import prepare_pull_request as prepare_pull_request
from ._logs.read import read_logs as read_logs
from ._models.jobs import Ending as Ending
from ._patterns.patterns import patterns as patterns
from ._policy.responses import Evaluation as Evaluation
from ._probes.best_of_n import best_of_n as best_of_n
from ._probes.probe import (
    generate_probes as generate_probes,
    probe as probe,
    read_probes as read_probes,
)
from ._probes.replay import (
    ReplayResult as ReplayResult,
    replay as replay,
)
from ._probes.simulate import SimulationResult as SimulationResult, simulate as simulate
from ._ratings.record import Rating as Rating
from ._reexports import (
    InvalidInput as InvalidInput,
    Unavailable as Unavailable,
    __version__ as __version__,
)
from ._report.compare import compare as compare
from ._report.document import Report as Report
from ._report.report import report as report
from ._run.daily import DailyResult as DailyResult, daily as daily
from ._run.estimates import (
    estimate_probes as estimate_probes,
    estimate_replay as estimate_replay,
    estimate_simulation as estimate_simulation,
)
from ._run.monitor import monitor as monitor
from ._run.plan import AuditPlan as AuditPlan, plan as plan
from ._run.run import RunResult as RunResult, estimate_run as estimate_run, run as run
from ._validation.draw import Sheet as Sheet, draw as draw
from ._validation.exam import ExamResult as ExamResult, exam as exam
from ._validation.validate import validate as validate
