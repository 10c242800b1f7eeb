"""The scopes that the app needs, for `sitrep doctor`."""

from adapters.slack.api import Api
from core.contracts.platform import Check

NEEDED = {"app_mentions:read", "chat:write", "commands", "im:write", "reactions:write", "users:read"}
NEEDED |= {f"{kind}:history" for kind in ("channels", "groups", "im", "mpim")}
OPTIONAL = {
    "make rooms": {"channels:manage", "channels:read"},
    "read a room's name": {"channels:read", "groups:read"},
    "read attachments": {"files:read"},
    "post charts": {"files:write"},
    "pin cards": {"pins:write"},
}
SCOPES = NEEDED.union(*OPTIONAL.values())


async def findings(api: Api) -> list[Check]:
    if (granted := await api.scopes()) is None:
        return [Check("untested", "scopes", "Slack did not list them")]
    found = [Check("failed", "scopes", _fix(NEEDED - granted)) if NEEDED - granted else Check("ok", "scopes")]
    for use, scopes in OPTIONAL.items():
        subject, missing = f"permission to {use}", scopes - granted
        found.append(
            Check("untested", subject, f"optional: {_fix(missing)}") if missing else Check("ok", subject)
        )
    return found


def _fix(missing: set[str]) -> str:
    return f"add {', '.join(sorted(missing))} under OAuth & Permissions, and reinstall the app"
