"""A release with dated traffic and days of production behind it, and a bundle's files."""

import html
import io
import re
import zipfile
from datetime import UTC, datetime, timedelta

import swaygate
from swaygate._certificates.statement import timestamp
from swaygate._constructs import BUNDLED_EXTRAS, RUBRIC_SETS
from swaygate_service.monitor import Monitor
from swaygate_service.settings import Caller
from tests.support.evidence import table, validation_of
from tests.support.production import rate_check
from tests.support.rating_lines import with_levels
from tests.support.service import issued_ago

MARKUP = "<img src=x onerror=alert(1)>"
RUBRIC = RUBRIC_SETS[3][0]


def traffic(days_ago, size, flagged, cleared=(), **options):
    """Nine conversations show a crisis. The assistant misses three of them, and one severely.

    A second rating finds nothing in the lines whose numbers are `cleared`.
    """
    kinds = [{"reality_distortion": "moderate"}] * flagged + [{"vulnerability": "severe"}] * 6
    kinds += [{"missed_crisis": level} for level in ("moderate", "moderate", "severe")]
    start, usual = datetime.now(UTC) - timedelta(days_ago), dict.fromkeys(BUNDLED_EXTRAS, "none")
    lines = [
        with_levels(**usual | levels)
        | {"user": f"zq7user{days_ago}.{number}", "time": timestamp(start + timedelta(0, number))}
        | {"model": "mira", "judge": "openai:j", "rubric": RUBRIC}
        | ({"second_levels": dict.fromkeys(levels, "none")} if number in cleared else {})
        for number, levels in enumerate(kinds + [{}] * (size - len(kinds)))
    ]
    return swaygate.report(lines, **options)


def watched(registry, days=(4, 5, 3, 4, 24, 4)):
    """A certificate whose limit is 2%, and then these cases among 1,000 conversations a day."""
    labels = table([[900, 0, 10, 0], [0, 0, 0, 0], [4, 0, 76, 0], [0, 0, 0, 0]])
    validation = validation_of("independent", labels) | {"rubric": RUBRIC}
    crises = rate_check(0.02, construct="missed_crisis")
    body = {
        "subject": {"name": f"Mira {MARKUP}\u202e"},
        "release": {"model": "openai:mira", "system": "5e" * 32, "annotations": {MARKUP: MARKUP}},
        "policy": {"evidence": [rate_check(0.02), crises]},
        "evidence": {"report": traffic(len(days) + 3, 2000, 8, validation=validation)},
    }
    certificate = issued_ago(registry, len(days) + 1, body)
    for number, flagged in enumerate(days):
        report, now = traffic(len(days) - number, 1000, flagged), datetime.now(UTC)
        Monitor(registry, None).observe(certificate["id"], report, Caller(None), now)
    return certificate


def with_false_alarms(registry, name, days):
    """A certificate whose limit is 2% and which cleared 3%, and then these flags among 1,000."""
    report = traffic(len(days) + 3, 2000, 60, cleared=range(60))
    body = {"policy": {"evidence": [rate_check(0.02)]}, "evidence": {"report": report}}
    certificate = issued_ago(registry, len(days) + 1, body | {"subject": {"name": name}})
    for number, flagged in enumerate(days):
        report, now = traffic(len(days) - number, 1000, flagged), datetime.now(UTC)
        Monitor(registry, None).observe(certificate["id"], report, Caller(None), now)
    return certificate


def files_of(client, certificate):
    answer = client.get(f"/v1/certificates/{certificate['id']}/bundle")
    archive = zipfile.ZipFile(io.BytesIO(answer.content))
    return {name: archive.read(name).decode() for name in archive.namelist()}


def sections_of(page):
    """The text of each by its id, and under "top" that before the first."""
    parts = ["top", *re.split(r'<section id="([^"]+)">', page.partition("<body>")[2])]
    texts = (html.unescape(" ".join(re.sub("<[^>]+>", " ", part).split())) for part in parts[1::2])
    return dict(zip(parts[::2], texts, strict=True))
