"""The files that people attach, and the pictures that Sitrep posts. An `Upload.ref` is a file's id."""

from os.path import splitext
from urllib.parse import urlsplit

from adapters.slack import reading, render
from adapters.slack.api import Api
from core.contracts.messages import Upload
from core.contracts.platform import (
    CardRefused,
    Download,
    OutcomeUnknown,
    Outgoing,
    PlatformError,
    RateLimited,
    TooLarge,
    Undeliverable,
)
from core.runtime.network import Json

FILE_ORIGINS = ("https://files.slack.com", "https://files.slack-gov.com")
_NOT_DOCUMENTS = ("audio/", "video/", "application/vnd.slack-")  # the last: canvases and lists


def attached(*messages: Json) -> tuple[tuple[Upload, ...], tuple[str, ...]]:
    """What can be fetched, and the names of the rest."""
    files = {file["id"]: file for message in messages for file in message.get("files") or []}.values()
    uploads = (
        # In a Slack Connect channel, the event holds only the id.
        Upload(name=file.get("name") or "", ref=file["id"], size=file.get("size"))
        for file in files
        if _is_document(file)
    )
    return tuple(uploads), tuple(reading.file_name(file) for file in files if not _is_document(file))


async def download(api: Api, upload: Upload, most_bytes: int) -> Download:
    # Unlike the file's host, this call says what is wrong, such as a missing scope.
    file = (await api.read("files.info", file=upload.ref))["file"]
    url = file.get("url_private_download") or file.get("url_private") or ""
    if not _is_slacks(url, api):
        raise Undeliverable("Slack does not hold the file's content")
    if (file.get("size") or 0) > most_bytes:
        raise TooLarge
    fetched = await api.download(url, most_bytes)
    # The sign-in page comes with status 200.
    if fetched.content_type == "text/html" and len(fetched.content) != file.get("size"):
        raise Undeliverable(
            "Slack sent its sign-in page: check that slack.bot_token has the scope files:read"
        )
    return Download(fetched.content, reading.file_name(file))


def _is_document(file: Json) -> bool:
    is_elsewhere = file.get("is_external") or file.get("mode") == "tombstone"  # the latter: deleted
    return not is_elsewhere and not (file.get("mimetype") or "").startswith(_NOT_DOCUMENTS)


def _is_slacks(url: str, api: Api) -> bool:
    """Whether the token may go there. An app that adds a remote file chooses its address."""
    return any(urlsplit(url)[:2] == urlsplit(own)[:2] for own in (*FILE_ORIGINS, api.client.base_url))


async def post_image(api: Api, outgoing: Outgoing, png: bytes) -> None:
    """A failure is a refusal, since retries for a chart would hold up the chat's other messages."""
    name, shared = splitext(outgoing.card.summary or "chart")[0] + ".png", False
    try:
        slot = await api.read("files.getUploadURLExternal", filename=name, length=len(png))
        await api.upload(slot["upload_url"], png)
        shared = True
        await api.write(
            "files.completeUploadExternal",
            files=[{"id": slot["file_id"]}],
            channel_id=outgoing.place.chat,
            thread_ts=outgoing.place.thread or None,
            initial_comment=render.message(outgoing.card, plain=True)["text"],
        )
    except PlatformError as error:
        if isinstance(error, RateLimited) or (shared and isinstance(error, OutcomeUnknown)):
            raise
        raise CardRefused(str(error)) from None
