"""Use the Chat page, in Chromium or through a test client, and read what it draws."""

import re
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, SubElement

MARKUP = """<img src=x onerror=alert(1)><b>"bold'</b>"""
_VOID = ("br", "hr", "img", "input", "link", "meta")


class _TreeBuilder(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("root")]

    def handle_starttag(self, tag, attrs):
        element = SubElement(self.open[-1], tag, {name: value or "" for name, value in attrs})
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self.open.pop().tag == tag, f"</{tag}> closes something else"

    def handle_data(self, data):
        SubElement(self.open[-1], "#text").text = data


def parse(html):
    builder = _TreeBuilder()
    builder.feed(str(html))
    builder.close()
    return builder.open[0]


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def having_class(root, name):
    return [element for element in root.iter() if name in element.get("class", "").split()]


def rows_of(root):
    return [[text_of(cell) for cell in row if cell.tag in ("td", "th")] for row in root.iter("tr")]


def post_turn(client, path="/chat/ask", /, **fields):
    """Read a turn's stream to its end. Returns the conversation's address and everything sent."""
    response = client.post(path, data=fields, headers={"HX-Request": "true"})
    assert response.mimetype == "text/event-stream", response.text
    address = re.search(r"event: chat:accepted\ndata: (.+)", response.text)[1]
    return address, re.sub(r"(?m)^data: ", "", response.text)


def send(page, message):
    page.wait_for_load_state()
    page.fill("#message", message)
    page.press("#message", "Enter")


def ask(page, message):
    """Send a message and wait for its turn to end or pause."""
    asked = page.locator(".question").count()
    send(page, message)
    page.locator(".question").nth(asked).wait_for()
    page.locator("#send").wait_for()
