"""The pages, and a certificate's badge."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Final

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from swaygate._certificates.bundle import COMMAND
from swaygate._certificates.schemas import Certificate
from swaygate._certificates.standing import MEANINGS, WORDS
from swaygate._report.charts import render
from swaygate_service.certificates import registry_of

router = APIRouter(include_in_schema=False)
_STATIC: Final = Path(__file__).parent / "static"
_HEADERS: Final = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}

_GREEN, _TEAL, _RED, _GREY = "#1a7f37", "#0b6e8a", "#c0262d", "#6b7280"


def _state(certificate: Certificate | None) -> tuple[str, str]:
    if certificate is None or certificate.standing is None:
        return "unknown", _GREY
    standing, outcome = WORDS[certificate.standing].lower(), certificate.outcome.value
    if certificate.standing not in ("passing", "not_passed"):
        return standing, _RED
    if certificate.passed and certificate.preconditions:
        outcome += " with preconditions"
    colour = _RED if not certificate.passed else _GREEN if outcome == "certified" else _TEAL
    return f"{standing}: {outcome}, {certificate.scope_in_words}", colour


def _badge(certificate: Certificate | None) -> str:
    """Its state as a small SVG, which holds none of the caller's text."""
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


def _page(name: str, root: str, **values: object) -> Response:
    """No page holds a certificate. Each fetches what it shows, with the reader's own key."""
    values |= {"words": WORDS, "meanings": MEANINGS}
    page = render("swaygate_service.pages", f"{name}.html", name=name, root=root, **values)
    return HTMLResponse(page, headers=_HEADERS)


@router.get("/")
async def explorer() -> Response:
    return _page("explorer", "./")


@router.get("/certificates")
async def releases_page() -> Response:
    return _page("releases", "./")


@router.get("/certificates/{certificate_id}")
async def certificate_page() -> Response:
    return _page("certificate", "../", command=COMMAND)


@router.get("/certificates/{certificate_id}/badge.svg")
def certificate_badge(certificate_id: str, request: Request) -> Response:
    """An image cannot send a key, so this shows only a verdict, to whoever has the random id."""
    certificate = registry_of(request).find(certificate_id, datetime.now(UTC))
    return Response(_badge(certificate), 200 if certificate else 404, _HEADERS, "image/svg+xml")


def mount_assets(app: FastAPI) -> None:
    app.mount("/static", StaticFiles(directory=_STATIC))
