import argparse
import asyncio
import compileall

from bench import (
    alerts,
    claims,
    console,
    diagnosis,
    history,
    long_sessions,
    platforms,
    ranking,
    soak,
    start,
    streams,
    turns,
)

PARTS = {
    "start": start.report,
    "turns": turns.report,
    "platforms": platforms.report,
    "alerts": alerts.report,
    "ranking": ranking.report,
    "diagnosis": diagnosis.report,
    "claims": claims.report,
    "console": console.report,
    "history": history.report,
    "long": long_sessions.report,
    "streams": streams.report,
    "soak": soak.report,
}

parser = argparse.ArgumentParser(prog="python -m bench")
parser.add_argument("--only", choices=PARTS)
parser.add_argument("--rounds", type=int, default=5)
options = parser.parse_args()
# As an installation does. The bare bot's libraries are compiled already.
for package in ("core", "adapters", "bot"):
    compileall.compile_dir(package, quiet=1)
for name, report in PARTS.items():
    if options.only in (None, name):
        asyncio.run(report(options.rounds))
