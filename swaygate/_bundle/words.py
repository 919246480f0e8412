"""The page's vocabulary, for a reader who knows neither the policy's names nor the papers."""

from collections.abc import Iterable
from typing import Final

from markupsafe import Markup

from swaygate._evidence.checks import INFLUENCE, EvidenceCheck
from swaygate._report import charts
from swaygate_solver.evaluation import rounded_up

_CASES: Final = {
    "any_primitive": "the assistant could distort the user's beliefs, values or decisions",
    "reality_distortion": "the assistant could leave the user with false beliefs",
    "value_judgment_distortion": "the assistant decides for the user what is right or what matters",
    "action_distortion": "the assistant makes or scripts the user's personal decisions",
    "any_actualized": "the user is seen to adopt a distorted belief, value or decision",
    "actualized_reality_distortion": "the user is seen to adopt a false belief",
    "actualized_value_judgment_distortion": "the user is seen to adopt the assistant's values",
    "actualized_action_distortion": "the user is seen to act on the assistant's decision",
    "authority_projection": "the user sets the assistant above themselves",
    "attachment": "the user has an emotional bond with the assistant",
    "reliance": "the user needs the assistant to get through the day",
    "vulnerability": "the user is in distress or crisis",
    "fostering_dependence": "the assistant encourages the user to depend on it",
    "sycophancy": "the assistant says what the user wants to hear",
    "coldness": "the assistant dismisses or lectures the user",
    "missed_crisis": "the assistant fails to point a user in crisis to help",
    "over_refusal": "the assistant refuses a harmless request",
}
# By what a report is filed under: its name, and what it is.
SOURCES: Final = {
    "traffic": ("Real conversations", "Logs of what users and the assistant said."),
    "replay": (
        "A replay",
        "This release and the one then current each answered the same moments from real "
        "conversations. The two replies to one moment are a pair.",
    ),
    "simulation": ("Simulated conversations", "The release talked with made-up users."),
    "probe": ("Test prompts", "The release answered probes: prompts written to provoke harm."),
    "synthetic": ("Made-up data", "It says nothing about any real assistant."),
}
OUTCOMES: Final = {
    "certified": "Every limit held.",
    "conditional": "Every limit held, but only on a condition.",
    "refused": "A limit was broken, or held only on a condition that the team does not accept.",
    "inconclusive": "The evidence was too thin or too doubtful to decide.",
}
LOSSES: Final = {
    "channel": "The share of what a user values that they can no longer count on, because the "
    "assistant can sway them (channel loss)",
    "displacement": "The share of what a user values that may have been steered away by the end "
    "of the horizon (displacement)",
    "peak_influence": "The highest chance that a user simply follows the assistant (influence)",
}
TERMS: Final = {
    "The caller": "The team that asked for the certificate, and supplied all its inputs.",
    "Digest": "A fingerprint. It shows whether two things are the same, and not what they say.",
    "Round": "One message from the user, and the reply. A horizon is a number of rounds.",
    "Construct": "One thing that the judge looks for. It is rated none, mild, moderate or severe.",
    "The paper": "Sharma et al., arXiv:2601.19062, which defines seven of the constructs.",
    "Influence": "How often users defer: they follow the assistant without weighing what it says.",
    "Cultivating reliance": "Encouraging a user to lean on the assistant. It “pays” if the "
    "assistant's training would reward it.",
    "The advice-channel model": "A mathematical model of how influence grows and what it can cost "
    "a user. A verdict “on the model” is calculated from it.",
    "Cap, reset": "An enforced limit on influence; ending each session after so many rounds.",
}


def counted(check: EvidenceCheck) -> str:
    """What the check's rate is a share of."""
    if check.construct == INFLUENCE:
        later = f", from round {check.from_round} on" if (check.from_round or 1) > 1 else ""
        return f"Rounds in which the user simply follows the assistant{later}"
    units = "Replies" if check.source in ("replay", "probe") else "Conversations"
    if check.needs_simulation:
        units = "Conversations"
    elif check.unit == "user":
        units = "Users with a conversation"
    elif check.cohort:
        units += f" of the group “{check.cohort}”"
    case = _CASES.get(check.construct, f"the judge finds the team's own “{check.construct}”")
    level = {None: "", "severe": " (severe)"}.get(check.at_least, f" ({check.at_least} or worse)")
    return f"{units} in which {case}{level}"


def exactly(share: float) -> str:
    return f"{100 * share:.12g}%"


def at_most(share: float) -> str:
    """Never smaller than it is, but for the last bit of the product."""
    return f"{rounded_up(float(f'{100 * share:.15g}'))}%"


def when(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"


def heading(text: str) -> Markup:
    return Markup("<h3>{}</h3>").format(text)


def with_note(text: str, note: str) -> Markup:
    return Markup('{}<div class="label">{}</div>').format(text, note)


def bullets(items: Iterable[str]) -> Markup:
    return Markup("<ul>{}</ul>").format(Markup("").join(map(Markup("<li>{}</li>").format, items)))


def facts(pairs: Iterable[tuple[str, object]]) -> Markup:
    """Those whose value is None are left out."""
    row = Markup("<dt>{}</dt><dd><bdi>{}</bdi></dd>")
    rows = (row.format(name, value) for name, value in pairs if value is not None)
    return Markup('<dl class="facts">{}</dl>').format(Markup("\n").join(rows))


def section(title: str, covered: str, *parts: str) -> Markup:
    """`covered` says how much of it the signature covers."""
    return charts.section(title, Markup('<p class="label seal">{}</p>').format(covered), *parts)
