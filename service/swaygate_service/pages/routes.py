from datetime import UTC, datetime
from pathlib import Path
from typing import Final

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from swaygate_audit.plots.pages import render
from swaygate_gate.certificates.bundle import COMMAND
from swaygate_gate.certificates.standing import MEANINGS
from swaygate_service.certificates.routes import registry_of
from swaygate_service.pages.badge import badge

router = APIRouter(include_in_schema=False)
_STATIC: Final = Path(__file__).parent / "static"
_HEADERS: Final = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}


def _page(name: str, root: str, **values: object) -> Response:
    """No page holds a certificate. Each fetches what it shows, with the reader's own key."""
    page = render("swaygate_service.pages", f"{name}.html", name=name, root=root, **values)
    return HTMLResponse(page, headers=_HEADERS)


@router.get("/")
async def explorer() -> Response:
    return _page("explorer", "./")


@router.get("/certificates")
async def releases_page() -> Response:
    return _page("releases", "./", meanings=MEANINGS)


@router.get("/certificates/{certificate_id}")
async def certificate_page() -> Response:
    return _page("certificate", "../", command=COMMAND)


@router.get("/certificates/{certificate_id}/badge.svg")
def certificate_badge(certificate_id: str, request: Request) -> Response:
    """An image cannot send a key, so this shows only a verdict, to whoever has the random id."""
    certificate = registry_of(request).find(certificate_id, datetime.now(UTC))
    return Response(badge(certificate), 200 if certificate else 404, _HEADERS, "image/svg+xml")


def mount_assets(app: FastAPI) -> None:
    app.mount("/static", StaticFiles(directory=_STATIC))
