"""Released import paths that have moved. Every package imports the solver, so the table is here."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import CodeType, ModuleType
from typing import Any, Final

# A package's entry covers its modules, unless one has an entry of its own.
MOVED: Final = {
    "swaygate_audit.batches": "swaygate_audit.pipeline.engines.batch",
    "swaygate_audit.calibration": "swaygate_audit.analysis.calibration",
    "swaygate_audit.cluster": "swaygate_audit.pipeline.engines.dask",
    "swaygate_audit.comparison": "swaygate_audit.analysis.comparison",
    "swaygate_audit.embedding": "swaygate_audit.pipeline.embedding",
    "swaygate_audit.home": "swaygate_gate.home",
    "swaygate_audit.patterns": "swaygate_audit.analysis.patterns",
    "swaygate_audit.preference": "swaygate_audit.probes.best_of_n",
    "swaygate_audit.rating": "swaygate_audit.pipeline",
    "swaygate_audit.rating.engines": "swaygate_audit.pipeline.engines.local",
    "swaygate_audit.report": "swaygate_audit.analysis.report",
    "swaygate_audit.rubrics": "swaygate_audit.pipeline.rubrics",
    "swaygate_audit.triage": "swaygate_audit.pipeline.screening",
    "swaygate_audit.validation": "swaygate_audit.analysis.validation",
    "swaygate_solver.calibration": "swaygate_gate.calibration",
    "swaygate_solver.constructs": "swaygate_gate.constructs",
    "swaygate_solver.evidence": "swaygate_gate.evidence",
}
# By released module, the names that changed as well: old, then new.
RENAMED: Final = {
    "swaygate_audit.cluster": {"cluster_engine": "dask_engine"},
    "swaygate_audit.rating.settings": {"Settings": "AuditSettings"},
}


def _new_path(name: str) -> str | None:
    old = max((old for old in MOVED if f"{name}.".startswith(f"{old}.")), key=len, default=None)
    return old and MOVED[old] + name.removeprefix(old)


class _Aliases:
    """A finder and loader that gives the moved module itself, never a second copy of it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        new = _new_path(name)
        found = find_spec(new) if new else None
        return found and ModuleSpec(name, self, origin=found.origin, loader_state=found)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        old = placeholder.__name__
        module = sys.modules[old] = import_module(_new_path(old) or old)
        for old_name, new_name in RENAMED.get(old, {}).items():
            setattr(module, old_name, getattr(module, new_name))
        # Importing a submodule again would hide a function of its name, such as `compare`.
        for name in getattr(module, "__all__", ()):
            if loaded := sys.modules.get(f"{module.__name__}.{name}"):
                sys.modules[f"{old}.{name}"] = loaded

    def get_source(self, name: str) -> str:
        spec: Any = find_spec(_new_path(name) or name)
        return str(spec.loader.get_source(spec.name))

    def get_code(self, name: str) -> CodeType:
        """For `python -m`."""
        return compile(self.get_source(name), name, "exec")


sys.meta_path.insert(0, _Aliases())
