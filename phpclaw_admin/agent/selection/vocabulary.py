"""An owner's everyday words, each under the word that a tool would use for the subject.

It only saves a step: the model is told of every tool, and finds the right one in any language.
"""

import re
from functools import cache

from phpclaw_admin.agent.selection.words import terms_in

_EVERYDAY_WORDS = {
    "sales report": """revenue, earn, income, turnover, takings, money, profit, gross, net, sold, bestseller,
        best seller, best selling, popular, basket, aov, refund, business, quarter, growth, trend""",
    "orders": """purchase, checkout, transaction, unpaid, paid, payment, fulfil, fulfill, dispatch, invoice,
        bought, buy, cancelled, refund, shipped""",
    "products": """item, catalog, catalogue, goods, price, cost, charge, cheapest, expensive, sku, sell,
        carry, variation""",
    "stock": """inventory, restock, reorder, sold out, run out, running low, warehouse, backorder, left, unit,
        quantity, available, remaining""",
    "customer": "client, buyer, shopper, spent, spend, loyal",
    "coupons": "discount, voucher, promo, promotion, deal, redeem, code, offer",
    "reviews": "rating, rated, star, feedback, testimonial, complain, complaint, happy, unhappy, opinion",
    "shipping": "delivery, deliver, postage, courier, freight, pickup, abroad, parcel, carrier",
    "tax": "vat, gst, duty",
    "posts articles": """post, article, blog, page, draft, publish, unpublished, wrote, written, story, news,
        content, trash, featured, edited""",
    "users": """account, member, subscriber, admin, administrator, editor, author, staff, team, people,
        sign up, register, login, logged, access, role, permission, who""",
    "comments": "reply, discussion, moderate, spam, commenter, reader, visitor",
    "media": "image, photo, picture, upload, attachment, pdf, video, audio, logo, gallery, alt, document",
    "menus": "navigation, nav, header, footer, link, dropdown",
    "plugins extensions": """plugin, extension, addon, module, component, template, install, activate,
        deactivate, disabled, enabled, outdated, active""",
    "categories taxonomy": "category, tag, topic, section, term",
    "option": """setting, configure, tagline, timezone, time zone, permalink, homepage, front page, name,
        title, called, language, theme, url, currency, search engine, google""",
    "cron": "schedule, job, task, background, recurring, overdue, automatic, queue, event",
    "log": "error, warning, crash, fatal, exception, bug, broken, white screen, debug, wrong, fail, 500, php",
    "health": """healthy, okay, ok, problem, issue, wrong, slow, update, outdated, version, secure, security,
        hacked, attention, maintenance, status""",
    "sql": "database, db, table, query, select, column, row, meta, custom field, duplicate",
    "zip write": "build, generate, scaffold, create plugin, make plugin, make module, package, archive",
    "project": "folder, directory, structure, composer",
    "code search": "grep, function, class, defined, source",
}
_SHAPES = {
    "coupons": re.compile(r"\b[A-Z]{3,20}\d{1,4}\b|[\d%] off\b"),
    "option": re.compile(r"\b[a-z]{2,30}_[a-z_]{2,60}\b"),
    "file": re.compile(r"\w\.(?:php|css|js|json|xml|txt|md|ini)\b"),
    "http": re.compile(r"https?://"),
}


def subjects_by_shape(text: str) -> list[str]:
    """Some things give their subject away by how they are written, as SUMMER20 does."""
    return [term for subject, shape in _SHAPES.items() if shape.search(text) for term in terms_in(subject)]


@cache
def subjects_by_term() -> dict[str, list[str]]:
    subjects: dict[str, list[str]] = {}
    for subject, words in _EVERYDAY_WORDS.items():
        for phrase in words.split(","):
            # The last term is the whole phrase: the pair, if it has two words.
            subjects.setdefault(terms_in(phrase)[-1], []).extend(terms_in(subject)[: len(subject.split())])
    return subjects
