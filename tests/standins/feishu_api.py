"""Feishu's HTTP API: the messages that it keeps, and the calls that it refuses."""

import asyncio
import hashlib
import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from secrets import token_hex

from aiohttp import web

from tests.standins.base import Shown, Standin
from tests.standins.feishu_cards import KB, Refused, View, need, walk

APP_ID, SECRET, BOT = "cli_standin", "standin-secret", "Sitrep"
OLD_CLIENT = {"title": None, "elements": [[{"tag": "text", "text": "请升级至最新版本客户端"}]]}
MALFORMED = (KeyError, TypeError, ValueError, AttributeError)
UNAVOIDABLE = {230011, 230027, 230071, 99991663, 99991672}  # refused, but not the gateway's fault
SCOPES = {
    *("im:message.p2p_msg:readonly", "im:message.group_at_msg:readonly", "im:message.group_msg"),
    *("im:message:send_as_bot", "im:message:update", "im:message:readonly"),
    *("im:message.reactions:write_only", "contact:contact.base:readonly", "contact:user.base:readonly"),
    *("im:chat:create", "im:chat.members:write_only", "im:chat:read", "im:resource"),
    "im:message.pins:write_only",
}


@dataclass
class Stored:
    item: dict  # as the API returns it, without the body
    content: dict | str
    shown: Shown | None = None


class FeishuApi(Standin):
    name = "feishu"

    def __init__(self):
        super().__init__()
        self.tokens = {}  # set one to False to revoke it
        self.members = defaultdict(list)  # invited ids, by chat name
        self.scopes = set(SCOPES)
        self.threadless = set()  # names of groups that allow no threads
        self.topic_groups = set()  # names of groups in which each new message opens a topic
        self.refusals = []  # error codes; one is used up by each post, edit or new group
        self.images = []  # uploaded
        self.lost_replies = []  # calls, as in `calls`; the next of each takes effect unanswered
        self.timers = {"ReconnectCount": -1, "ReconnectInterval": 1, "ReconnectNonce": 1, "PingInterval": 30}
        self.messages = {}
        self._resources = {}  # what people sent: the kind and content of each key
        self._host = ""
        self._names = {}  # of people, chats and uploads, by id
        self._replays = {}
        self._recent = defaultdict(list)

    def chat_id(self, chat):
        return self._id("oc", chat)

    def user_id(self, user):
        return self._id("ou", user)

    def upload(self, kind, content):
        """The key of an image or a file that a person sends."""
        self._resources[key := f"{'img' if kind == 'image' else kind}_v3_{token_hex(8)}"] = (kind, content)
        return key

    def recall(self, message_id):
        self.messages[message_id].item["deleted"] = True

    async def _rest(self, request):
        call = f"{request.method} {request.path.removeprefix('/open-apis')}".rstrip("/")
        self.calls.append((time.monotonic(), call))
        await asyncio.sleep(0.005)  # lets an ack that was sent first arrive first
        posts = re.fullmatch(r"POST /im/v1/messages(/\w+/reply)?", call)
        fault = self._next_fault(posts=bool(posts), edits=request.method == "PATCH")
        if call in self.lost_replies:
            self.lost_replies.remove(call)
            fault = "lost_reply"
        if fault == "rate_limit":
            limited = {"code": 99991400, "msg": "request trigger frequency limit"}
            return web.json_response(limited, status=429, headers={"x-ogw-ratelimit-reset": "1"})
        if fault == "server_error":
            return web.json_response({"code": 2200, "msg": "Internal Error"}, status=500)
        if self.refusals and (posts or request.method == "PATCH" or call == "POST /im/v1/chats"):
            return web.json_response({"code": self.refusals.pop(0), "msg": "refused"}, status=400)
        try:
            args = dict(request.query)
            if request.content_type == "multipart/form-data":
                args |= {part.name: await part.read() async for part in await request.multipart()}
            else:
                args |= json.loads(await request.read() or "{}")
            if not call.startswith(("POST /auth/", "POST /callback/")):
                token = request.headers.get("Authorization", "").removeprefix("Bearer ")
                need(token in self.tokens, "no token, or one that was never issued", 99991661)
                need(self.tokens[token], "Invalid access token", 99991663)
            if (data := self._route(re.split(r" ?/(?:v\d/)?", call), args)) is None:
                self.unmodelled.append(call)
                return web.Response(status=404, text="404 page not found")
            if isinstance(data, bytes):
                return await self._serve_file(request, data)
            flat = "/auth/" in call or "/bot/" in call  # these two answer without `data`
            answer = {"code": 0, "msg": "ok", **(data if flat else {"data": data})}
        except ConnectionError:  # the caller has gone
            return web.Response(status=400)
        except (Refused, *MALFORMED) as error:
            code, why = error.args if isinstance(error, Refused) else (230001, repr(error))
            self.violations += [] if code in UNAVOIDABLE else [f"{call}: {code} {why}"]
            if "/im/" in call and (code < 230000 or 300000 < code < 400000):
                code, why = 230099, f"Failed to create card content, ext=ErrCode: {code}; {why}"
            answer = {"code": code, "msg": why}
        if fault == "lost_reply" and request.transport:
            request.transport.abort()
        return web.json_response(answer, status=400 if answer["code"] else 200)

    def _route(self, call, args):
        match call:
            case ["POST", "callback", "ws", "endpoint"]:
                need((args["AppID"], args["AppSecret"]) == (APP_ID, SECRET), "wrong secret")
                url = f"ws://{self._host}/ws?device_id={token_hex(4)}&service_id=1"
                return {"URL": url, "ClientConfig": self.timers}
            case ["POST", "auth", "tenant_access_token", "internal"]:
                need((args["app_id"], args["app_secret"]) == (APP_ID, SECRET), "wrong secret")
                self.tokens[token := f"t-{token_hex(16)}"] = True
                return {"tenant_access_token": token, "expire": 7200}
            case ["GET", "bot", "info"]:
                return {"bot": {"app_name": BOT, "open_id": self.user_id(BOT)}}
            case ["GET", "application", "scopes"]:
                granted = {"grant_status": 1, "scope_type": "tenant"}
                return {"scopes": [{"scope_name": scope, **granted} for scope in self.scopes]}
            case ["GET", "contact", "users", key]:
                self._allow("contact:contact.base:readonly")
                named = {"name": self._names[key]} if "contact:user.base:readonly" in self.scopes else {}
                return {"user": {"open_id": key, **named}}
            case ["POST", "im", "images"]:
                self._allow("im:resource")
                need(args["image_type"] == b"message", "wrong image_type")
                need(0 < len(args["image"]) <= 10 * KB * KB, "the upload is empty or too large")
                self.images.append(bytes(args["image"]))
                return {"image_key": self._id("img", f"[image {len(self.images)}]")}
            case ["POST", "im", "pins"]:
                self._allow("im:message.pins:write_only")
                message = self._standing(args["message_id"])
                message.shown.pinned = True
                return {"pin": {"message_id": args["message_id"], "chat_id": message.item["chat_id"]}}
            case ["DELETE", "im", "pins", key]:
                self._allow("im:message.pins:write_only")
                self._standing(key).shown.pinned = False
                return {}
            case [method, "im", "messages", *rest]:
                return self._route_message([method, *rest], args)
            case [method, "im", "chats", *rest]:
                return self._route_chat([method, *rest], args)
        return None

    def _route_message(self, call, args):
        match call:
            case ["POST"]:
                return self._send(args, "")
            case ["POST", key, "reply"]:
                return self._send(args, key)
            case ["PATCH", key]:
                need(self._standing(key).item["msg_type"] == "interactive", "PATCH is for cards")
                self._pace(key)
                return self._show(self.messages[key], json.loads(args["content"]))
            case ["GET", key]:
                self._allow_reading(key)
                return {"items": [self._item(each, args) for each in self._family(key)]}
            case ["GET", key, "resources", resource]:
                self._allow("im:message:readonly")
                message, (kind, content) = self._standing(key), self._resources[resource]
                need(message.item["msg_type"] != "interactive", "Unsupported message type", 234043)
                need(resource in str(message.content) and args["type"] == kind, "File not in message", 234003)
                return content
            case ["GET"]:
                return self._list(args)
            case ["POST", key, "reactions"]:
                need(re.fullmatch(r"\w+", args["reaction_type"]["emoji_type"], re.A), "bad emoji")
                if not self.messages[key].shown and all(key != marked for _, marked in self.receipts):
                    self.receipts.append((time.monotonic(), key))  # the same reaction stands once
                return {"reaction_id": token_hex(16), "reaction_type": args["reaction_type"]}
        return None

    def _route_chat(self, call, args):
        match call:
            case ["POST"]:
                self._allow("im:chat:create")
                need(len(args["name"]) <= 60, "the name is too long")
                if (uuid := f"chat {args.get('uuid') or token_hex(8)}") not in self._replays:
                    name = args["name"] + f"#{len(self.members)}" * (args["name"] in self.members)
                    self._invite(name, args.get("user_id_list", []), strict=True)
                    self._replays[uuid] = {"chat_id": self.chat_id(name), "name": args["name"]}
                return self._replays[uuid]
            case ["GET", key]:
                self._allow("im:chat:read")
                name = self._names[key]
                mode = "p2p" if name.startswith("dm-") else "topic" if name in self.topic_groups else "group"
                return {"name": name, "chat_mode": mode}
            case ["POST", key, "members"]:
                self._allow("im:chat.members:write_only")
                return self._invite(self._names[key], args["id_list"], strict=args.get("succeed_type") != "1")
            case ["GET", key, "members"]:
                ids = self.members[self._names[key]]
                return {"items": [{"member_id": each, "name": self._names[each]} for each in ids]}
        return None

    def _allow(self, scope):
        need(scope in self.scopes, "Access denied", 99991672)

    def _allow_reading(self, key):
        chat = self._names.get(self.messages[key].item["chat_id"], "") if key in self.messages else "dm-"
        allowed = chat.startswith("dm-") or "im:message.group_msg" in self.scopes
        need(allowed, "Lack of necessary permissions, ext=need scope: im:message.group_msg", 230027)

    def _id(self, prefix, name):
        self._names[key := f"{prefix}_{hashlib.sha256(name.encode()).hexdigest()[:32]}"] = name
        return key

    def forget_rates(self):
        self._recent.clear()

    def _pace(self, key):
        recent = [at for at in self._recent[key] if time.monotonic() - at < 0.9]  # forgives jitter
        need(len(recent) < 5, "over 5 calls a second", 230020)
        self._recent[key] = [*recent, time.monotonic()]

    def _standing(self, key):
        need(not self.messages[key].item["deleted"], "The message was withdrawn", 230011)
        return self.messages[key]

    def _family(self, key):
        """A message and, if it is a merged forward, all that it holds."""
        yield self.messages[key]
        for child, stored in self.messages.items():
            if stored.item.get("upper_message_id") == key:
                yield from self._family(child)

    def _store(self, chat, sender, kind, content, parent="", thread=False):
        item = {"message_id": f"om_{token_hex(16)}", "chat_id": self.chat_id(chat)}
        item |= {"msg_type": kind, "create_time": str(time.time_ns() // 10**6), "deleted": False}
        id_type, role = ("app_id", "app") if sender.startswith("cli_") else ("open_id", "user")
        item["sender"] = {"id": sender, "id_type": id_type, "sender_type": role}
        if above := self.messages[parent].item if parent else None:
            item |= {"parent_id": parent, "root_id": above.get("root_id", parent)}
            if "thread_id" in above:
                item |= {"thread_id": above["thread_id"], "parent_id": item["root_id"]}
            elif thread:
                item["thread_id"] = above["thread_id"] = f"omt_{token_hex(8)}"
        elif chat in self.topic_groups:
            item["thread_id"] = f"omt_{token_hex(8)}"
        return self.messages.setdefault(item["message_id"], Stored(item, content))

    def _show(self, message, content):
        need(shown := message.shown, "the bot did not send this message")
        need(content.get("schema") == message.content.get("schema"), "schema changed", 200830)
        view = View(message.item["msg_type"], content, self._names)
        # An edit notifies nobody, but an @all that an edit lets through is still counted.
        fresh = [who for who in view.pinged if who == "all" or not shown.history]
        shown.pinged = list(dict.fromkeys(shown.pinged + fresh))
        shown.text, shown.buttons = "\n".join(filter(None, view.lines)), list(dict(view.actions))
        shown.title = "\n".join(filter(None, (node.get("content") for node in walk(content.get("header")))))
        shown.history.append((time.monotonic(), shown.text))
        message.content = shown.raw = content
        return self._item(message, {})

    def _item(self, message, args):
        readable = args.get("card_msg_content_type") == "user_card_content"
        content = message.content if readable or "schema" not in message.content else OLD_CLIENT
        content = "This message was recalled" if message.item["deleted"] else content
        return message.item | {
            "body": {"content": content if isinstance(content, str) else json.dumps(content)}
        }

    def _send(self, args, parent):
        uuid, kind, content = args["uuid"], args["msg_type"], json.loads(args["content"])
        need(0 < len(uuid) <= 50, "uuid must have 1 to 50 characters")
        if uuid in self._replays:
            return self._replays[uuid]
        to = self._standing(parent).item["chat_id"] if parent else args["receive_id"]
        id_type, prefix = ("open_id", "dm-") if to.startswith("ou_") else ("chat_id", "")
        need(parent or args["receive_id_type"] == id_type, "wrong receive_id_type")
        chat, in_thread = prefix + self._names[to], args.get("reply_in_thread", False)
        need(not (in_thread and chat in self.threadless), "the group does not support threads", 230071)
        View(kind, content, self._names)
        self._pace(chat)
        sent = self._store(chat, APP_ID, kind, content, parent, in_thread)
        key = sent.item["message_id"]
        sent.shown = Shown(key, chat, sent.item.get("root_id", key) if "thread_id" in sent.item else None, "")
        self.shown.append(sent.shown)
        self._replays[uuid] = self._show(sent, content)
        return self._replays[uuid]

    def _list(self, args):
        need("im:message.group_msg" in self.scopes, "Lack of necessary permissions", 230027)
        by, start = f"{args['container_id_type']}_id", int(args.get("page_token") or 0)
        end, key = start + int(args.get("page_size", 20)), args["container_id"]
        need(0 < end - start <= 50, "page_size must be 1 to 50")
        need(key.startswith({"chat_id": "oc_", "thread_id": "omt_"}[by]), "wrong container_id")
        found = [self._item(each, args) for each in self.messages.values() if each.item.get(by) == key]
        found = [item for item in found if by == "thread_id" or not {"thread_id", "root_id"} <= set(item)]
        found = found[:: -1 if args.get("sort_type") == "ByCreateTimeDesc" else 1]
        return {"items": found[start:end], "has_more": end < len(found), "page_token": str(end)}

    def _invite(self, chat, ids, *, strict):
        missing = [who for who in ids if who not in self._names]
        need(len(ids) <= 50 and not (strict and missing), f"over 50 ids, or unknown: {missing}")
        self.members[chat] += [who for who in ids if who not in self.members[chat] + missing]
        return {"invalid_id_list": [], "not_existed_id_list": missing}
