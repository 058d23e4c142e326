# ruff: noqa: E501 - each sample keeps to one line
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.sites.phpvalues import serialize
from phpclaw_admin.tools.health.markup import traces_in

OWN = ["www.shop.example"]
ORDINARY = [
    '<iframe width="560" height="315" src="https://www.youtube.com/embed/x" frameborder="0"></iframe>',
    '<div style="padding:56% 0 0;height:0"><iframe src="https://video.small.example/1" width="100%"></iframe></div>',
    '<iframe src="https://maps.small.example/" style="border:0;width:100%;min-height:0;height:20em"></iframe>',
    '<iframe src="https://forms.small.example/" style="opacity:0.9;border-width:0" width="100%" height="0"></iframe>',
    '<blockquote class="twitter-tweet"></blockquote><script async src="https://platform.twitter.com/widgets.js"></script>',
    '<script async src="//www.instagram.com/embed.js"></script>',
    '<script src="//js.hsforms.net/forms/v2.js"></script><script>hbspt.forms.create({portalId: "1"});</script>',
    "<script src='//s3.amazonaws.com/downloads.mailchimp.com/js/mc-validate.js'></script><script>var a=[];</script>",
    '<noscript><iframe src="https://www.googletagmanager.com/ns.html?id=G" height="0" width="0"></iframe></noscript>',
    '<iframe class="wp-embedded-content" sandbox="allow-scripts" style="visibility: hidden" src="https://b.example/e">',
    '<script type="application/ld+json">{"url": "https://elsewhere.example/"}</script>',
    '<script src="/js/own.js"></script><script src="https://cdn.shop.example/own.js"></script>',
    '<pre>&lt;script src="https://evil.example/x.js"&gt;eval(1)&lt;/script&gt;</pre>',
    '<iframe name="target" style="display:none"></iframe>',
    "<p>A <scripture> reading</p>",
]  # fmt: skip
SUSPECT = {
    '<script src="https://evil.example/x.js"></script>': ("script", "evil.example", False),
    "<SCRIPT\nSRC=//Evil.Example/x.js></SCRIPT>": ("script", "evil.example", False),
    '<script/src="https://youtube.com@evil.example/"></script>': ("script", "evil.example", False),
    '<script src="https://youtube.com.evil.example/"></script>': ("script", "youtube.com.evil.example", False),
    '<script src="https://notyoutube.com/"></script>': ("script", "notyoutube.com", False),
    '<script src="https&#58;//evil.example/"></script>': ("script", "evil.example", False),
    "<script>s.src='//evil.example/a.js'</script>": ("script", "evil.example", False),
    "<script>alert(1)</script>": ("script", "", False),
    '<script src="http://203.0.113.9/x.js"></script>': ("script", "203.0.113.9", True),
    "<script>eval(atob('YQ=='))</script>": ("disguised", "", True),
    "<script>document.write(unescape('%3C'))": ("disguised", "", True),
    "<script>var _0x4f2a=['a']</script>": ("disguised", "", True),
    '<script src="data:text/javascript;base64,YQ=="></script>': ("disguised", "", True),
    '<script>window.location.href = "https://evil.example/"</script>': ("redirect", "evil.example", True),
    '<iframe src="https://evil.example/" width="0" height="0"></iframe>': ("frame", "evil.example", True),
    "<iframe src='//evil.example/' style='DISPLAY: none'></iframe>": ("frame", "evil.example", True),
    '<iframe src="//evil.example/" style="position:absolute;left:-9999px">': ("frame", "evil.example", True),
    '<div style="display:none"> <iframe src="https://evil.example/">': ("frame", "evil.example", True),
}  # fmt: skip


@pytest.mark.parametrize("html", ORDINARY)
def test_an_ordinary_embed_is_no_trace(html):
    assert traces_in(f"<p>Before</p>{html}<p>After</p>", OWN) == []


@pytest.mark.parametrize(
    "stored",
    [str, lambda html: serialize({"text": html}), lambda html: json.dumps([html]).replace("/", "\\/")],
)
def test_suspect_code_is_found_however_it_is_stored(stored):
    for html, expected in SUSPECT.items():
        found = traces_in(stored(html), OWN)
        assert [(trace.kind, trace.host, trace.is_hostile) for trace in found] == [expected], html


@given(
    st.lists(st.sampled_from(ORDINARY), max_size=4),
    st.sampled_from([html for html in SUSPECT if "</" in html]),
)
def test_embeds_around_it_do_not_hide_hostile_code(embeds, html):
    kind, host, _ = SUSPECT[html]
    if host or kind != "script":
        assert (kind, host) in [
            (trace.kind, trace.host) for trace in traces_in("".join([*embeds, html, *embeds]), OWN)
        ]


@given(
    st.lists(
        st.sampled_from(
            ["<script", "</script>", "<iframe ", ">", '"', "src=", "//a.b", " hidden", "\\", "\ud800"]
        )
    )
)
def test_broken_markup_raises_nothing(parts):
    assert all(trace.label for trace in traces_in("".join(parts), OWN))
