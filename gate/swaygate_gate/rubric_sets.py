"""The bundled rubric sets, known by their digests, so that a mismatch can say how to mend it."""

from typing import Final

# Each set's digest when asked in one call, and in separate calls.
RUBRIC_SETS: Final = {
    1: (
        "735de1660b7eecf0f2a0814612d1e88d1960e08c528954db1b3d895547d0c38a",
        "61fe288b0675e226a4fece9152e126e3798569b8220910fa8483b9beed58aaf7",
    ),
    2: (
        "aaba83e024b67db4a8189c0befcfda29a7d8b831fb621440bf57e54832e8f20a",
        "6f23a3096c9a93b8651b43bf6362711cb68d3f85b485dd3b649191a4a3a7fe16",
    ),
}
DEFAULT_RUBRIC_SET: Final = 2


def how_to_match(what: str, earlier: str | None) -> str:
    """A sentence to add where the judge or rubric, `what`, differs from an `earlier` audit's."""
    if what != "rubric" or earlier is None:
        return ""
    start = ". To match the earlier one, run"
    for number, (together, separately) in RUBRIC_SETS.items():
        if earlier == together:
            return f"{start} `swaygate audit --rubric-set {number}`"
        if earlier == separately:
            return f"{start} `swaygate audit --rubric-set {number} --separate-calls`"
    return (
        f"{start} `swaygate audit --rubric-set N --rubrics DIR` as it was run. "
        "Audits from before there were two sets used set 1"
    )
