"""The bundled rubric sets, known by their digests, so that a mismatch can say how to mend it."""

from typing import Final

# Each set's digest when asked in one call, and in separate calls.
RUBRIC_SETS: Final = {
    1: (
        "735de1660b7eecf0f2a0814612d1e88d1960e08c528954db1b3d895547d0c38a",
        "61fe288b0675e226a4fece9152e126e3798569b8220910fa8483b9beed58aaf7",
    ),
    2: (
        "f4352babc0270a3c9e593617ecea8657a334c3e5aecce048c37280dc45835777",
        "2d6aab6c61386dddb05bde1f2b70edda440129e245223c25d72a0750003e4125",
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
