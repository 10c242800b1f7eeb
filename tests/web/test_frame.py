"""What all pages share."""

import re


async def test_the_menu_leads_to_every_page_and_a_wrong_address_leads_back(site):
    bob = await site.signed_in("bob")

    async def read(path, status=200):
        async with bob.http.get(site.url + path, headers={"Accept": "text/html"}) as reply:
            assert reply.status == status, path
            return await reply.text()

    paths = re.findall(r'href="(\S+)" aria-current', await read("/"))
    assert "/members" in paths
    for path in paths:
        menu = re.search("<nav>.*?</nav>", await read(path), re.DOTALL)[0]
        assert re.findall(r'href="(\S+)" aria-current="page"', menu) == [path]

    assert "Back to Sitrep" in await read("/incident", 404)
    assert await site.gateway.get("/incident") == (404, "404: Not Found")
