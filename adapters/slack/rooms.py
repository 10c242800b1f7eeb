"""Making a channel for an incident, and inviting people to it."""

import logging
import re
import unicodedata

from adapters.slack.api import Api, NameTaken, Restricted
from core.contracts.platform import MadeRoom, NewRoom, PlatformError, Undeliverable

log = logging.getLogger(__name__)

NAME_BYTES = 80  # Slack documents characters, but counts its edit limit in bytes
KEY_DIGITS = (6, 12)
INVITES_IN_A_CALL = 100


async def make(api: Api, room: NewRoom) -> MadeRoom:
    """Slack has no idempotency key, so the name ends in the incident's key, which makes it unique."""
    for digits in KEY_DIGITS:
        name = _legal_name(room.name, room.key[:digits])
        if channel := await _create_or_find(api, name):
            url = f"https://slack.com/app_redirect?channel={channel}&team={(await api.identity()).team}"
            return MadeRoom(channel, name, await _invite(api, channel, room.invite), url=url)
    raise Undeliverable(f"the channel name {name} is taken: rename that channel")


def _legal_name(title: str, ending: str) -> str:
    words = "-".join(re.findall(r"\w+", unicodedata.normalize("NFKC", title).lower()))
    start = words.encode()[: NAME_BYTES - len(ending) - 1].decode(errors="ignore")
    return f"{start.rstrip('-')}-{ending}".lstrip("-")


async def _create_or_find(api: Api, name: str) -> str | None:
    """None if the name is somebody else's."""
    try:
        return str((await api.write("conversations.create", name=name))["channel"]["id"])
    except Restricted:
        raise Undeliverable(
            "the workspace does not let Sitrep make channels: ask a Slack owner to let all members "
            "create public channels, or take slack out of the route's new_room"
        ) from None
    except NameTaken:
        me = await api.identity()
    async for channel in api.listed("users.conversations", "channels", exclude_archived=True):
        if (channel["name"], channel.get("creator")) == (name, me.user):
            return str(channel["id"])
    return None


async def _invite(api: Api, channel: str, users: tuple[str, ...]) -> tuple[str, ...]:
    """Those who are not in it. The channel is public, so it serves even if nobody could be invited."""
    refused: tuple[str, ...] = ()
    for start in range(0, len(users), INVITES_IN_A_CALL):
        batch = users[start : start + INVITES_IN_A_CALL]
        try:
            await api.write("conversations.invite", channel=channel, users=",".join(batch), force=True)
        except PlatformError as error:
            log.info("slack: an invitation was refused, at least in part: %s", error)
            refused += batch
    try:  # One reply covers the whole batch, and an existing member counts as an error.
        members = {user async for user in api.listed("conversations.members", "members", channel=channel)}
    except PlatformError as error:
        log.warning("slack: could not see who is in a new room: %s", error)
        return refused
    return tuple(user for user in users if user not in members)
