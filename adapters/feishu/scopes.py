"""The permissions that the app needs, for `sitrep doctor`."""

from adapters.feishu.api import Api
from core.contracts.platform import Check, PlatformError

EVERY_MESSAGE = "im:message.group_msg"
_WHOLE_DIRECTORY = (
    "contact:contact:readonly_as_app",
    "contact:contact:readonly",
    "contact:contact:access_as_app",
)

# Any one scope of each row will do. The first is the narrowest.
NEEDED = {
    "hear direct messages": ("im:message.p2p_msg:readonly", "im:message.p2p_msg"),
    "hear mentions": ("im:message.group_at_msg:readonly", "im:message.group_at_msg", "im:message.group_msg"),
    "post": ("im:message:send_as_bot", "im:message"),
    "edit cards": ("im:message:update", "im:message:send_as_bot", "im:message"),
    "react": ("im:message.reactions:write_only", "im:message"),
    "read quotes, forwards and files": ("im:message:readonly", "im:message"),
    "read quotes and threads in a group, and hear it without a mention": (EVERY_MESSAGE,),
}
OPTIONAL = {
    # One scope allows the call, and the other puts the name in its answer.
    "look people up": ("contact:contact.base:readonly", *_WHOLE_DIRECTORY),
    "show names": ("contact:user.base:readonly", *_WHOLE_DIRECTORY),
    "make rooms": ("im:chat:create", "im:chat"),
    "invite to rooms": ("im:chat.members:write_only", "im:chat"),
    "read a room's name": ("im:chat:read", "im:chat:readonly", "im:chat"),
    "post charts": ("im:resource", "im:resource:upload"),
    "pin cards": ("im:message.pins:write_only", "im:message"),
}
_GRANTED = 1


async def granted_to(api: Api) -> set[str]:
    listed = (await api.call("GET", "/application/v6/scopes")).get("scopes") or []
    return {
        scope.get("scope_name")
        for scope in listed
        if scope.get("grant_status") == _GRANTED and scope.get("scope_type") != "user"
    }


async def findings(api: Api) -> list[Check]:
    try:
        granted = await granted_to(api)
    except PlatformError as error:
        return [Check("untested", "permissions", f"Feishu did not list them: {error}")]
    return [
        _finding(use, scopes, not granted.isdisjoint(scopes)) for use, scopes in (NEEDED | OPTIONAL).items()
    ]


def _finding(use: str, scopes: tuple[str, ...], granted: bool) -> Check:
    subject = f"permission to {use}"
    fix = f"add the scope {scopes[0]} under Permissions & Scopes, and publish a new version"
    if granted:
        return Check("ok", subject)
    return Check("failed", subject, fix) if use in NEEDED else Check("untested", subject, f"optional: {fix}")
