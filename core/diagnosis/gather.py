"""Asking every source at once, under one deadline."""

import asyncio
import logging
from collections.abc import Sequence

from core.contracts.evidence import Evidence, EvidenceSource, Inquiry, SourceFailed
from core.contracts.findings import NotSeen
from core.text.strings import strings

log = logging.getLogger(__name__)


async def gather(sources: Sequence[EvidenceSource], inquiry: Inquiry) -> list[Evidence]:
    """One answer for each source. That of one which fails or is slow says so."""
    return list(await asyncio.gather(*(_examine(source, inquiry) for source in sources)))


async def _examine(source: EvidenceSource, inquiry: Inquiry) -> Evidence:
    try:
        async with asyncio.timeout(inquiry.seconds):
            return await source.examine(inquiry)
    except SourceFailed as failed:
        reason = str(failed)
    except TimeoutError:
        reason = strings.plain(inquiry.language, "diagnosis.too_slow", seconds=f"{inquiry.seconds:g}")
    except Exception:  # the other sources' findings must still be shown
        log.exception("%s could not be examined", source.name)
        reason = strings.plain(inquiry.language, "diagnosis.source_error")
    return Evidence(not_seen=(NotSeen(source=source.name, reason=reason),))
