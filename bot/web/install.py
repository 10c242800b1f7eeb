"""What a phone needs to install the console. It is public."""

from aiohttp import web

from bot.web.pages import STATIC, STATIC_PATH

BACKGROUND = "#fbfcfc"  # the light theme's, in base.css


def routes() -> list[web.RouteDef]:
    return [web.get("/manifest.webmanifest", _manifest), web.get("/apple-touch-icon.png", _icon)]


async def _manifest(_: web.Request) -> web.Response:
    # The mark lies within the middle of a full square, so a phone may cut it to any shape.
    icons = [
        {
            "src": f"{STATIC_PATH}/icon-{px}.png",
            "sizes": f"{px}x{px}",
            "type": "image/png",
            "purpose": purpose,
        }
        for px in (192, 512)
        for purpose in ("any", "maskable")
    ]
    manifest = {
        "id": "/",
        "name": "Sitrep",
        "short_name": "Sitrep",
        "start_url": "/",
        "scope": "/",
        "display": "standalone",
        "background_color": BACKGROUND,
        "theme_color": BACKGROUND,
        "icons": icons,
    }
    return web.json_response(manifest, content_type="application/manifest+json")


async def _icon(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "icon-192.png")
