import re

import pytest

from core.text.markdown import to_html
from core.text.markdown.edits import basic


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See https://a.example/x_y_z?b=1&c=2.", ["https://a.example/x_y_z?b=1&amp;c=2"]),
        (
            "(https://a.example/x_(y)), **http://b.example**",
            ["https://a.example/x_%28y%29", "http://b.example"],
        ),
        ("详见https://a.example/x了解，或www.b.example。", ["https://a.example/x", "https://www.b.example"]),
        ("请联系help@a.example.", ["mailto:help@a.example"]),
        ("[https://a.example](https://b.example)", ["https://b.example"]),
        ('https://a.example/"onclick="x', ["https://a.example/"]),
        ("javascript:alert(1) data:text/html,x [a](javascript:b) https://. config.py", []),
    ],
)
def test_an_address_becomes_a_link_and_no_text_changes(text, links):
    html = to_html(basic(text), link_addresses=True)
    assert re.findall(r'href="(.*?)"', html) == links
    assert re.sub("<.*?>", "", html) == re.sub("<.*?>", "", to_html(basic(text)))
