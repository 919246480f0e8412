"""A certificate's state as a small SVG. It holds none of the caller's text."""

from swaygate_gate.certificates.schemas import Certificate

_GREEN, _TEAL, _RED, _GREY = "#1a7f37", "#0b6e8a", "#c0262d", "#6b7280"


def _state(certificate: Certificate | None) -> tuple[str, str]:
    if certificate is None:
        return "unknown", _GREY
    if certificate.standing not in ("passing", "not_passed"):
        return str(certificate.standing), _RED
    outcome, scope = certificate.outcome.value, f", {certificate.scope_in_words}"
    if not certificate.passed:
        return ("not passed" if outcome == "conditional" else outcome) + scope, _RED
    if certificate.preconditions:
        outcome += " with preconditions"
    return outcome + scope, _GREEN if outcome == "certified" else _TEAL


def badge(certificate: Certificate | None) -> str:
    words, colour = _state(certificate)
    left, right = 66, 14 + round(6.3 * len(words))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">'
        f"<title>swaygate: {words}</title>"
        f'<rect width="{left}" height="20" fill="#3d444d"/>'
        f'<rect x="{left}" width="{right}" height="20" fill="{colour}"/>'
        '<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" '
        f'text-anchor="middle"><text x="{left / 2}" y="14">swaygate</text>'
        f'<text x="{left + right / 2}" y="14">{words}</text></g></svg>'
    )
