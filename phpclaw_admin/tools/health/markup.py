"""Find the scripts and hidden frames in stored HTML, and tell them from ordinary embeds.

Code may hold a key, so none of it leaves here: only what kind it is, and the host that it calls.
"""

import html
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from phpclaw_admin.tools.health.findings import digest

#: Services whose embed codes people paste in. None lets a stranger serve a script of their own making,
#: except the tag managers, which nearly every site has.
_SERVICES = """
    addthis.com addtoany.com adobe.com adobedtm.com amazon-adsystem.com apple.com bandcamp.com bing.com
    bsky.app buzzsprout.com calendly.com canva.com chimpstatic.com clarity.ms cloudflareinsights.com
    codepen.io convertkit.com cookiebot.com cookielaw.org cookieyes.com crisp.chat ctctcdn.com
    dailymotion.com disqus.com donorbox.org doubleclick.net dwcdn.net elfsight.com eventbrite.co.uk
    eventbrite.com facebook.com facebook.net flickr.com flourish.studio fontawesome.com getclicky.com
    gettyimages.com giphy.com gist.github.com gofundme.com google-analytics.com googleadservices.com
    googlesyndication.com googletagmanager.com gstatic.com gumroad.com hcaptcha.com hotjar.com
    hs-scripts.com hsforms.com hsforms.net hubspot.com iframe.ly imgur.com infogram.com instagram.com
    intercom.io issuu.com iubenda.com jotform.com klarna.com klaviyo.com licdn.com linkedin.com
    list-manage.com mailchimp.com mailerlite.com matomo.cloud opentable.com paypal.com paypalobjects.com
    pinimg.com pinterest.com plausible.io polldaddy.com reddit.com redditmedia.com schema.org sharethis.com
    soundcloud.com spotify.com strava-embeds.com stripe.com substack.com tableau.com tally.so tawk.to
    tenor.com threads.com threads.net tiktok.com tripadvisor.com trustpilot.com tumblr.com twimg.com
    twitch.tv twitter.com typeform.com typekit.net usefathom.com videopress.com vimeo.com w3.org wistia.com
    wistia.net wp.com x.com youtube-nocookie.com youtube.com zdassets.com apis.google.com cse.google.com
    docs.google.com maps.google.com translate.google.com www.google.com ajax.googleapis.com
    maps.googleapis.com cdnjs.cloudflare.com challenges.cloudflare.com code.jquery.com telegram.org
    v0.wordpress.com
""".split()  # noqa: SIM905
_MAILCHIMP = "s3.amazonaws.com/downloads.mailchimp.com"

_ESCAPE = re.compile(r"""\\(?:([/"'])|[nrt])""")
_TAG = re.compile(r"<(script|iframe)(?=[\s/>])([^<>]{0,4000}+)", re.IGNORECASE)
_SCRIPT_END = re.compile(r"</script\s{0,9}>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w:-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")
_HOST = re.compile(
    r"""(?:https?:|^|(?<=["'`]))//(?:[^\s/@"'`]{1,200}+@)?((?:[\w-]{1,63}+\.){1,8}[\w-]{1,63}+)""",
    re.IGNORECASE,
)
_RUNS = re.compile(r"|module|.*(?:java|ecma|j)script.*")
_DISGUISE = re.compile(
    r"\beval\s*\(|\b(?:Function|write|writeln)\s*\(\s*(?:window\.)?(?:atob|unescape|decodeURIComponent)\b"
    r"|\b(?:src|href|location)\s*=\s*(?:window\.)?atob\b|fromCharCode\s*\(\s*(?:\d+\s*,\s*){5}"
    r"|\b_0x[\da-f]{4}|(?:\\x[\da-fA-F]{2}){8}"
)
_REDIRECT = re.compile(r"""location(?:\.href\s*=|\s*=|\.(?:replace|assign)\s*\()\s*["'`](?:https?:)?//""")
_HIDING_STYLE = re.compile(
    r"display:none|visibility:hidden|opacity:0(?![.\d])|(?:left|top):-\d{3}"
    r"|(?<![\w-])(?:width|height):[012](?:px)?(?![.\d%a-z])"
)
#: Such a wrapper hides the frame that follows it.
_WRAPPER = re.compile(r"<(?:div|span|p)\s([^<>]*)>\s*$", re.IGNORECASE)
_NUMERIC_HOST = re.compile(r"[\d.]+")

Kind = Literal["script", "disguised", "redirect", "frame"]
_WORDS = {
    "script": "A script",
    "disguised": "A disguised script",
    "redirect": "A script that sends visitors away",
    "frame": "A hidden frame",
}


@dataclass(frozen=True)
class Trace:
    kind: Kind
    #: The unfamiliar host that it calls, if any.
    host: str
    #: Tells one script with no host from another.
    digest: str
    #: It stands before or after everything else, where a program would put it.
    at_edge: bool

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.host or self.digest}"

    @property
    def label(self) -> str:
        if self.kind == "redirect" and self.host:
            return f"A script that sends visitors to {self.host}"
        return f"{_WORDS[self.kind]} from {self.host}" if self.host else _WORDS[self.kind]

    @property
    def is_hostile(self) -> bool:
        """No ordinary embed looks like this."""
        return self.kind != "script" or bool(_NUMERIC_HOST.fullmatch(self.host))


def host_of(address: str) -> str:
    found = _HOST.match(address.strip())
    return found[1].lower()[-100:] if found else ""


def traces_in(stored: str, own_hosts: Collection[str]) -> list[Trace]:
    """`stored` is HTML, or serialized or JSON text that holds some."""
    text = _ESCAPE.sub(lambda escape: escape[1] or " ", stored).strip()
    text = text.replace(_MAILCHIMP, "mailchimp.com")
    trusted = (*_SERVICES, *(host.removeprefix("www.") for host in own_hosts if host))
    found, has_embed = [], False
    for name, attributes, code, start, end in _elements(text):
        source = attributes.get("src", "")
        hosts = [host.lower()[-100:] for host in _HOST.findall(code)] if not source else [host_of(source)]
        strangers = [host for host in hosts if host and not _is_among(host, trusted)]
        has_embed = has_embed or (any(hosts) and not strangers)
        if name == "iframe":
            is_suspect = bool(strangers) or source.lower().startswith(("data:", "javascript:"))
            kind: Kind | None = (
                "frame" if is_suspect and _is_hidden(attributes, text[:start][-300:]) else None
            )
        else:
            kind = _kind_of_script(attributes, code, bool(strangers), bool(source or hosts))
        if kind:
            found.append(
                Trace(kind, next(iter(strangers), ""), digest(source + code), start == 0 or end >= len(text))
            )
    # An embed often comes with a line of script that sets it up.
    is_set_up = has_embed or any(trace.kind == "script" and trace.host for trace in found)
    return [trace for trace in found if trace.host or trace.kind != "script" or not is_set_up]


def _elements(text: str) -> Iterator[tuple[str, dict[str, str], str, int, int]]:
    position = 0
    while tag := _TAG.search(text, position):
        name, code, position = tag[1].lower(), "", tag.end()
        if name == "script":
            closing = _SCRIPT_END.search(text, position)
            code = text[position + 1 : closing.start() if closing else None]
            position = closing.end() if closing else len(text)
        yield name, _attributes(tag[2]), code, tag.start(), position


def _attributes(text: str) -> dict[str, str]:
    """Of two with one name, a browser takes the first."""
    pairs = reversed(_ATTRIBUTE.findall(text))
    return {name.lower(): html.unescape("".join(values)).strip() for name, *values in pairs}


def _is_among(host: str, domains: Collection[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def _kind_of_script(attributes: dict[str, str], code: str, is_strange: bool, has_source: bool) -> Kind | None:
    if not _RUNS.fullmatch(attributes.get("type", "").lower()[:60]):
        return None
    if attributes.get("src", "").lower().startswith("data:") or _DISGUISE.search(code):
        return "disguised"
    if is_strange:
        return "redirect" if _REDIRECT.search(code) else "script"
    return "script" if code.strip() and not has_source else None


def _is_hidden(attributes: dict[str, str], before: str) -> bool:
    # WordPress's embed of another site's post is hidden until it has loaded, and runs in a sandbox.
    if "wp-embedded-content" in attributes.get("class", "") and "sandbox" in attributes:
        return False
    style = "".join(attributes.get("style", "").lower().split())
    wrapper = _WRAPPER.search(before)
    around = "".join(_attributes(wrapper[1]).get("style", "").lower().split()) if wrapper else ""
    sizes = [attributes.get(side, "").removesuffix("px") for side in ("width", "height")]
    # A frame that sizes itself starts with no height, and a video's wrapper has padding in place of one.
    is_tiny = sizes[0] in ("0", "1", "2") or (sizes[1] in ("0", "1", "2") and not sizes[0] and not style)
    is_wrapped = bool(_HIDING_STYLE.search(around)) and "padding" not in around
    return "hidden" in attributes or is_tiny or is_wrapped or bool(_HIDING_STYLE.search(style))
