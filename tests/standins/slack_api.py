"""The Web API of the Slack stand-in, and the workspace behind it."""

import itertools
import json
import mimetypes
import re
import time
from abc import abstractmethod

from aiohttp import web

from adapters.slack.scopes import SCOPES
from tests.standins.base import Shown, Standin
from tests.standins.slack_blocks import (
    CODE,
    OWN_BLOCK,
    Json,
    Refused,
    check,
    every_block,
    mrkdwn,
    need,
    render,
    stored,
    walk,
)

TEAM, APP, BOT, BOT_USER = "T0STANDIN", "A0SITREP", "B0SITREP", "U0SITREP"
BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-standin", "xapp-standin", "signing-standin"
SIGN_IN = "<!DOCTYPE html><title>Slack</title>Sign in"
POSTS = {"chat.postMessage", "chat.postEphemeral", "files.completeUploadExternal"}
# Answers that a correct gateway can still get; they are not violations.
BENIGN = {
    "already_reacted",
    "name_taken",
    "not_in_channel",
    "deleted",
    "cant_invite",
    "already_pinned",
    "no_pin",
}
NEEDS = {
    "conversations.create": "channels:manage",
    "conversations.invite": "channels:manage",
    "conversations.info": "channels:read",
    "conversations.members": "channels:read",
    "conversations.history": "channels:history",
    "users.conversations": "channels:read",
    "files.info": "files:read",
    "files.getUploadURLExternal": "files:write",
    "pins.add": "pins:write",
    "pins.remove": "pins:write",
}


class SlackApi(Standin):
    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, bytes] = {}  # by file id, both directions
        self.file_info: dict[str, Json] = {}
        self.files_moved_to = ""  # where the file host redirects
        self.members: dict[str, list[str]] = {}  # chat -> invited user ids
        self.creators: dict[str, str] = {}  # chat -> the user id of whoever made it
        self.lost_replies: list[str] = []  # methods; the next call of each takes effect unanswered
        self.users: dict[str, Json] = {}  # short name -> what `users.info` says beyond the usual
        self.enterprise: str | None = None  # the id of the workspace's Enterprise Grid
        self.without_bot: set[str] = set()  # chats that the bot is not in
        self.errors: dict[str, list[str]] = {}  # method -> error codes, one for each next call
        self.scopes = sorted(SCOPES)
        self.signed_out = False  # the file host answers with its sign-in page
        self.page_size = 999
        self.requests: list[tuple[str, Json]] = []  # (method, arguments)
        self.url = ""
        self._serial = itertools.count(1)
        self._chats: dict[str, str] = {}  # id -> short name
        self.messages: dict[str, Json] = {}  # by ts, everyone's, as history returns them
        self._deleted: set[str] = set()
        self._hooks: dict[str, list] = {}  # response_url key -> channel, uses

    def chat_id(self, chat: str) -> str:
        channel = ("D" if chat.startswith("dm-") else "C") + chat.encode().hex().upper()
        self._chats[channel] = chat
        return channel

    def user_id(self, user: str) -> str:
        return "U" + user.encode().hex().upper()

    def delete(self, message: Shown) -> None:
        """An admin removes one of the bot's messages."""
        self.shown.remove(message)
        del self.messages[message.id]
        self._deleted.add(message.id)

    def is_ephemeral(self, message: Shown) -> bool:
        return message.id not in self.messages

    @abstractmethod
    def _echo(self, event: Json) -> None:
        """Tell the bot about a message of its own."""

    def _ts(self) -> str:
        return f"{time.time_ns() // 1000 / 1e6 + next(self._serial) / 1e6:.6f}"

    async def _api(self, request: web.Request) -> web.Response:
        method = request.match_info.get("method", "response_url")
        self.calls.append((time.monotonic(), method))
        is_json = request.content_type == "application/json" and request.can_read_body
        args = {**request.query, **(await request.json() if is_json else await request.post())}
        self.requests.append((method, args))
        if self.errors.get(method):
            return web.json_response({"ok": False, "error": self.errors[method].pop(0)})
        if method in NEEDS and NEEDS[method] not in self.scopes:
            return web.json_response({"ok": False, "error": "missing_scope", "needed": NEEDS[method]})
        fault = self._next_fault(posts=method in POSTS, edits=method == "chat.update")
        if method in self.lost_replies:
            self.lost_replies.remove(method)
            fault = "lost_reply"
        if fault == "rate_limit":
            limited = {"ok": False, "error": "ratelimited"}
            return web.json_response(limited, status=429, headers={"Retry-After": "1"})
        if fault == "server_error":
            return web.Response(status=500, text="<h1>Server Error</h1>", content_type="text/html")
        try:
            if nulls := [key for key, value in args.items() if value is None]:
                self.violations.append(f"{method}: null for {nulls}")
            for key in ("blocks", "attachments", "metadata", "files"):
                if isinstance(args.get(key), str):
                    args[key] = json.loads(args[key])
            token = request.headers.get("Authorization", "")[7:] or args.get("token")
            wanted = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
            need(token == wanted or method == "response_url", "invalid_auth")
            args = {key: value for key, value in args.items() if value is not None}
            body = {"ok": True} | self._call(method, args | dict(request.match_info))
        except (Refused, LookupError, TypeError, ValueError, AttributeError) as why:
            code, detail = why.args if isinstance(why, Refused) else ("invalid_arguments", why)
            body = {"ok": False, "error": "message_not_found" if code == "deleted" else code}
            if code not in BENIGN and code != "unknown_method":
                self.violations.append(f"{method}: {code} {detail}".strip())
        if fault == "lost_reply" and request.transport:
            request.transport.abort()
        return web.json_response(body, headers={"X-OAuth-Scopes": ",".join(self.scopes)})

    def _call(self, method: str, a: Json) -> Json:
        channel = a.get("channel") or a.get("channel_id") or ""
        if channel[:1] == "U" and method == "chat.postMessage":
            channel = self.chat_id("dm-" + self._user(channel)["name"])
        need(not channel or channel in self._chats, "channel_not_found", channel)
        need(self._chats.get(channel) not in self.without_bot, "not_in_channel")
        match method.split("."):
            case ["auth", "test"]:
                grid = {"enterprise_id": self.enterprise} if self.enterprise else {}
                return {"team_id": TEAM, "user_id": BOT_USER, "bot_id": BOT, "user": "sitrep"} | grid
            case ["apps", "connections", "open"]:
                return {"url": self.url.replace("http", "ws") + "/link"}
            case ["chat", "postMessage"]:
                message = self._show(channel, a).raw
                return {"channel": channel, "ts": message["ts"], "message": message}
            case ["chat", "postEphemeral"]:
                self._user(a["user"])
                if "thread_ts" in a and len(self._thread(channel, a["thread_ts"])) == 1:
                    self.violations.append("nobody sees an ephemeral message in a thread without replies")
                return {"message_ts": self._show(channel, a, ephemeral=True).id}
            case ["chat", "update"]:
                need(a["ts"] not in self._deleted, "deleted")
                need(len(a.get("text", "").encode()) <= 4000, "msg_too_long", "over 4000 bytes")
                message = self._show(channel, a, self._own(channel, a["ts"])).raw
                return {"channel": channel, "ts": a["ts"], "message": message}
            case ["response_url"]:
                channel, uses = hook = self._hooks[a["key"]]
                need(uses < 5, "used_url")
                hook[1] += 1
                self._show(channel, a, ephemeral=a.get("response_type") != "in_channel")
            case ["reactions", "add"]:
                message, mark = self._message(channel, a["timestamp"]), {"name": a["name"]}
                need(re.fullmatch(r"[a-z0-9_+'-]+", a["name"]), "invalid_name", a["name"])
                need(mark not in message.setdefault("reactions", []), "already_reacted")
                message["reactions"].append(mark)
                self.receipts.append((time.monotonic(), message["ts"]))
            case ["pins", "add" | "remove" as verb]:
                shown = self._own(channel, a["timestamp"])
                need(shown.pinned != (verb == "add"), "already_pinned" if shown.pinned else "no_pin")
                shown.pinned = verb == "add"
            case ["users", "info"]:
                return {"user": self._user(a["user"])}
            case ["users", "conversations"]:
                joined = (key for key, name in self._chats.items() if name not in self.without_bot)
                return {"channels": [self._info(key) for key in joined if key[0] == "C"]}
            case ["conversations", "history" | "replies" as step]:
                return self._history(step, channel, a)
            case ["conversations", step]:
                return self._conversation(step, channel, a)
            case ["files", "info"]:
                need(a["file"] in self.file_info, "file_not_found")
                return {"file": self.file_info[a["file"]]}
            case ["files", "getUploadURLExternal"]:
                need(int(a["length"]) > 0, "invalid_arguments", "empty file")
                file = self._new_file(a["filename"], b"")
                return {"file_id": file["id"], "upload_url": file["url_private"]}
            case ["files", "completeUploadExternal"]:
                need(all(self.files.get(file["id"]) for file in a["files"]), "file_not_found")
                files = [self.file_info[file["id"]] for file in a["files"]]
                if channel:
                    self._show(channel, a | {"text": a.get("initial_comment", ""), "files": files})
                return {"files": files}
            case _:
                self.unmodelled.append(method)
                raise Refused("unknown_method", "")
        return {}

    def _info(self, channel: str) -> Json:
        name = self._chats[channel]
        kind = {"is_im": channel[0] == "D", "is_member": True, "is_ext_shared": False}
        return {"id": channel, "name": name, "creator": self.creators.get(name, self.user_id("ann")), **kind}

    def _invite(self, chat: str, users: list[str], force: bool) -> None:
        """The harder case: with `force` the valid ones get in, and the answer is an error all the same."""
        need(0 < len(users) <= 100, "too_many_users" if users else "no_user")
        members = self.members.setdefault(chat, [])
        known = (user for user in users if re.fullmatch(r"U([0-9A-F]{2})+", user))
        valid = [user for user in known if user not in members and not self._user(user)["deleted"]]
        members += valid if force or valid == users else []
        need(valid == users, "cant_invite")

    def _conversation(self, step: str, channel: str, a: Json) -> Json:
        match step:
            case "create":
                need(len(a["name"]) <= 80, "invalid_name_maxlength")
                legal = re.fullmatch(r"[\w-]+", a["name"]) and a["name"] == a["name"].lower()
                need(legal, "invalid_name_specials", a["name"])
                need(a["name"] not in self._chats.values(), "name_taken")
                channel = self.chat_id(a["name"])
                self.creators[a["name"]] = BOT_USER
            case "open":
                channel = channel or self.chat_id("dm-" + self._user(a["users"])["name"])
            case "invite":
                self._invite(self._chats[channel], a["users"].split(","), a.get("force") is True)
            case "members":
                return {"members": [BOT_USER, *self.members.get(self._chats[channel], [])]}
            case "info":
                pass
            case _:
                self.unmodelled.append(f"conversations.{step}")
                raise Refused("unknown_method", "")
        return {"channel": self._info(channel)}

    def _history(self, step: str, channel: str, a: Json) -> Json:
        top = (m for m in self.messages.values() if "thread_ts" not in m)
        rows = [m for m in top if m["channel"] == channel][::-1]
        rows = self._thread(channel, a["ts"]) if step == "replies" else rows
        low, high = float(a.get("oldest", 0)), float(a.get("latest") or "inf")
        edge = str(a.get("inclusive")).lower() in ("1", "true")
        rows = [
            m
            for m in rows
            if low < float(m["ts"]) < high
            or (edge and float(m["ts"]) in (low, high))
            or m["ts"] == a.get("ts")  # a thread's parent always comes back
        ]
        full = str(a.get("include_all_metadata")).lower() in ("1", "true")
        start = int(a.get("cursor") or 0)
        end = start + min(int(a.get("limit", 100)), self.page_size)
        drop = ("channel",) if full else ("channel", "metadata")
        page = [{k: v for k, v in m.items() if k not in drop} for m in rows[start:end]]
        cursor = {"next_cursor": str(end) if end < len(rows) else ""}
        return {"messages": page, "has_more": end < len(rows), "response_metadata": cursor}

    def _show(
        self,
        channel: str,
        a: Json,
        shown: Shown | None = None,
        ephemeral: bool = False,
    ) -> Shown:
        """Check and store a new message of the bot's, or a new version of `shown`."""
        need(channel, "channel_not_found")
        text, blocks = a.get("text", "")[:40000], a.get("blocks", [])
        need(text or blocks or a.get("attachments") or a.get("files"), "no_text")
        check({"type": "message", "blocks": blocks})
        attachments = a.get("attachments", shown.raw.get("attachments", []) if shown else [])
        for each in attachments:
            check({"type": "message", "blocks": each.get("blocks", [])}, "invalid_attachments")
        prose = [block["text"] for block in blocks if block["type"] == "markdown"]
        need(all(prose), "invalid_blocks", "empty markdown")
        need(sum(map(len, prose)) <= 12000, "msg_too_long", "over 12000 of markdown")
        grown = sum(max(len(OWN_BLOCK.findall(CODE.sub("", each))) - 1, 0) for each in prose)
        need(len(blocks) + grown <= 50, "invalid_blocks", "over 50 blocks")
        need(len(render(blocks, [])) <= 13200, "msg_blocks_too_long")
        if meta := a.get("metadata"):
            need({"event_type", "event_payload"} <= meta.keys(), "invalid_metadata_format")
        pings: list[str] = []
        bare = str(a.get("link_names")).lower() in ("1", "true") or a.get("parse") == "full"
        plain = mrkdwn(text, pings, bare)  # beside blocks it is unseen, yet it notifies
        parts = [render(blocks, pings) if blocks else plain]
        parts.append(render(attachments, pings))
        parts += [f"[{file['name']}]({file['url_private']})" for file in a.get("files", [])]
        body: Json = {k: a[k] for k in ("metadata", "files") if k in a}
        body |= {"text": text, "blocks": stored(blocks)}
        if "attachments" in a:  # an edit that omits them keeps them
            body["attachments"] = [each | {"blocks": stored(each.get("blocks", []))} for each in attachments]
        if shown:
            event: Json = {"type": "message", "subtype": "message_changed", "hidden": True}
            event |= {"channel": channel, "ts": self._ts(), "previous_message": dict(shown.raw)}
            shown.raw.update(body)
            event["message"] = dict(shown.raw)
            pings = [who for who in pings if who == "all"]
        else:
            event = {"type": "message", "user": BOT_USER, "bot_id": BOT, "app_id": APP, **body}
            event |= {"channel": channel, "ts": self._ts()}
            if a.get("thread_ts"):
                parent = self._message(channel, a["thread_ts"], "thread_not_found")
                event["thread_ts"] = parent.get("thread_ts", parent["ts"])
            shown = Shown(event["ts"], self._chats[channel], event.get("thread_ts"), "", raw=event)
            self.shown.append(shown)
            if not ephemeral:
                self.messages[shown.id] = event
        shown.text = "\n".join(filter(None, parts))
        shown.buttons = [n["text"]["text"] for n in walk(every_block(shown.raw)) if n.get("type") == "button"]
        if shown.id in self.messages:  # Slack tells the bot about its own messages too
            shown.pinged = list(dict.fromkeys(shown.pinged + pings))
            self._echo(event)
        shown.history.append((time.monotonic(), shown.text))
        return shown

    async def _file(self, request: web.Request) -> web.StreamResponse:
        key = request.match_info["id"]
        self.calls.append((time.monotonic(), f"{request.method} file"))
        if key not in self.files:
            raise web.HTTPNotFound
        if request.method == "POST":
            self.files[key] = await request.read()
            return web.Response(text=f"OK - {len(self.files[key])}")
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            self.violations.append("file download without the bot token")
            return web.Response(text=SIGN_IN, content_type="text/html")
        if self.files_moved_to:
            raise web.HTTPFound(self.files_moved_to)
        if self.signed_out or "files:read" not in self.scopes:
            return web.Response(text=SIGN_IN, content_type="text/html")
        return await self._serve_file(
            request, self.files[key], {"Content-Type": self.file_info[key]["mimetype"]}
        )

    def _new_file(self, name: str, data: bytes) -> Json:
        key = f"F{next(self._serial):08}"
        self.files[key], url = data, f"{self.url}/files/{key}"
        kind = mimetypes.guess_type(name)[0] or "text/plain"
        info = {"id": key, "name": name, "size": len(data), "mimetype": kind, "url_private": url}
        return self.file_info.setdefault(key, info | {"url_private_download": url})

    def _user(self, user: str) -> Json:
        need(user == BOT_USER or re.fullmatch(r"U([0-9A-F]{2})+", user), "user_not_found", user)
        name = "sitrep" if user == BOT_USER else bytes.fromhex(user[1:]).decode()
        profile = {"display_name": name, "real_name": name, "email": f"{name}@example.com"}
        who = {"id": user, "team_id": TEAM, "name": name, "real_name": name}
        who |= {"deleted": False, "is_restricted": False, "is_ultra_restricted": False}
        return who | {"is_bot": user == BOT_USER, "profile": profile} | self.users.get(name, {})

    def _message(self, channel: str, ts: str, error: str = "message_not_found") -> Json:
        need(self.messages.get(ts, {}).get("channel") == channel, error, ts)
        return self.messages[ts]

    def _own(self, channel: str, ts: str) -> Shown:
        need(self._message(channel, ts).get("bot_id") == BOT, "cant_update_message", ts)
        return next(shown for shown in self.shown if shown.id == ts)

    def _thread(self, channel: str, ts: str, error: str = "thread_not_found") -> list[Json]:
        root = self._message(channel, ts, error).get("thread_ts", ts)
        return [m for m in self.messages.values() if m.get("thread_ts", m["ts"]) == root]
