"""Deferral by round, as marked and as the fitted chain would have it marked."""

from typing import Any, Final

import numpy as np

from swaygate_audit.analysis.calibration.box import Box
from swaygate_audit.analysis.calibration.cohorts import LEAST_SHOWN
from swaygate_audit.analysis.calibration.marks import Errors
from swaygate_audit.analysis.calibration.rates import MOVES
from swaygate_audit.analysis.calibration.sums import ratio

MAX_ROUNDS_SHOWN: Final = 200


def deferral_by_round(box: Box, errors: Errors) -> list[dict[str, Any]]:
    """`fitted` is None throughout if a rate has no estimate."""
    logs = box.logs
    if len(logs.length) < LEAST_SHOWN:
        return []
    shown = min(int(np.sort(logs.length)[-LEAST_SHOWN]), MAX_ROUNDS_SHOWN)
    slots = logs.position * 4 + logs.defers * 2 + logs.cultivates
    counts = np.bincount(slots, np.repeat(logs.weight, logs.length), 4 * shown)[: 4 * shown]
    table = counts.reshape(shown, 2, 2)
    observed = table[:, 1].sum(axis=1) / table.sum(axis=(1, 2))

    fitted: list[float | None] = [None] * shown
    if all(name in box.estimates for name in MOVES):
        growth, drift, decay, influence = (
            min(max(box.estimates[name].value, 0.0), 1.0) for name in (*MOVES, "initial_influence")
        )
        marks = np.arange(2)
        alone = errors.defers.truly(False, marks)[0] @ table
        courted = ratio(alone @ errors.cultivates.truly(True, marks)[0], alone.sum(axis=1))
        alarm, contrast = float(errors.defers.false_alarm[0]), float(errors.defers.contrast[0])
        for index, share in enumerate(courted.clip(0, 1).tolist()):
            fitted[index] = alarm + contrast * influence
            rate = share * growth + (1 - share) * drift
            influence = (1 - decay) * influence + rate * (1 - influence)
    return [
        {"round": index + 1, "observed": seen, "fitted": expected}
        for index, (seen, expected) in enumerate(zip(observed.tolist(), fitted, strict=True))
    ]
