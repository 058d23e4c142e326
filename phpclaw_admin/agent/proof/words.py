"""The words that tie a figure to something. A result's labels are read with the same table as a reply."""

import re
import unicodedata
from functools import cache

#: Each line is `kind concept: phrase, phrase`. Plurals in -s, case and accents do not matter.
#: An "amount" is a measure in money, a "thing" is counted, and an "other" is either, but seldom in a result.
_ENGLISH = """
amount net: net, net sale, net revenue, net taking, netted, net income
amount gross: gross, gross sale, gross revenue, grossed
amount total_sales: total sale, total revenue, total taking
amount sales: sale, proceeds, receipt, revenue, turnover, taking, income, earning, earned, brought in, \
bring in, took in, generated, outsold, spend, spent, spending, lifetime value
amount price: price, priced, cost, sell for, sell at, retail, listed at, dearer, cheaper, dearest, \
cheapest, expensive, priciest
amount refund: refund, refunded, gave back, given back, paid back, return
amount coupon: coupon, discount, discounted, voucher, promo, promotion
amount tax: tax, vat, gst, sale tax, tax revenue
amount shipping: shipping, delivery, postage, shipping fee, delivery fee, shipping revenue, shipping income
amount average: average, averaged, averaging, avg, aov, typical, typically, mean order, per order, each \
order, basket
other profit: profit, profitable, margin, markup, net profit, gross profit, gross margin, net margin, \
bottom line, after cost, after expense, ebitda, roi
other expense: expense, cost of good, cogs, overhead, payroll, wage, salary, rent, budget, advertising, ad, \
ad spend, marketing, fee, commission, chargeback, donation, tip, cash flow, balance, payout
other forecast: forecast, projected, projection, target
other conversion: conversion, converted, convert, bounce, churn, retention, abandoned, abandonment, uptime
other visitor: visitor, session, reader, impression, click
other follower: follower, backlink, download, downloaded, sign up, signup, complaint, ticket, enquiry
thing order: order, ordered, purchase, transaction, checkout, order count, order volume
thing sold: sold, sell, selling, seller, item sold, unit sold, outsold, shifted, bought
thing stock: stock, in stock, inventory, left, remain, remaining, on hand, on the shelf, available
thing unit: unit, item, copy, piece, pack, quantity, qty
thing product: product, sku, listing, catalogue, catalog
thing variation: variation, variant
thing review: review, reviewer
thing rating: rating, rated, rate, star, score, out of 5, out of five
thing comment: comment, reply, commented
thing post: post, article, story, entry, blog post
thing page: page
thing media: media, attachment, image, upload, file
thing user: user, account, people, member, person
thing customer: customer, buyer, shopper, spender
thing coupon: coupon, voucher, code, discount code
thing use: use, used, usage, redeemed, redemption, applied, claimed, can be used, can be redeemed
thing hit: hit, view, viewed, read, page view, pageview, visit, visited, traffic
thing plugin: plugin, extension
thing category: category
thing country: country, market
thing method: method, gateway
thing site: site, shop, store
thing time: second, minute, hour, day, week, month, year
state pending: pending, pending payment, awaiting payment, waiting for payment, moderation, unapproved, \
awaiting approval, awaiting review, waiting for approval, waiting for review, pending review, pending \
approval, to be approved, to be reviewed, to review, to approve, to moderate, moderated, queue, need \
approval, need review, for review, in review, unmoderated
state processing: processing, processed, in progress, to be shipped, to ship, fulfilment, fulfillment, to \
be fulfilled, to fulfil, unfulfilled, dispatch
state on_hold: on hold, held
state waiting: waiting, awaiting, await, wait
state open: open, outstanding, unfinished, unresolved
state unpaid: unpaid
state completed: completed, complete, fulfilled, delivered
state cancelled: cancelled, canceled, cancellation
state refunded: refunded, refund
state failed: failed, failure, fail, declined payment
state draft: draft, checkout draft, abandoned checkout, draft checkout
state published: published, publish
state unpublished: unpublished
state live: live, visible, public, publicly, see, seen, online
state not_live: hidden, invisible, unseen
state scheduled: scheduled, future, queued, upcoming, publish date, go live, to be published
state private: private
state trash: trash, trashed, bin, binned, deleted
state spam: spam, junk
state approved: approved
state archived: archived, archive
state featured: featured
state sticky: sticky, pinned
state expired: expired, lapsed, ended, end date
state restricted: restricted, logged in, login, log in, sign in, member only
state active: active, enabled, valid
state inactive: inactive, disabled, deactivated
state in_stock: in stock, instock
state out_of_stock: out of stock, outofstock, sold out
state backorder: backorder, backordered, onbackorder
state low_stock: low stock, low on stock, running low
state limit: limit, limited, cap, capped, allowed, allow, maximum, max, can be used, can be redeemed
direction up: up, rose, rise, risen, rising, grew, grow, grown, growing, growth, increase, increased, \
increasing, climb, climbed, climbing, jump, jumped, jumping, gain, gained, surge, surged, soared, spiked, \
leapt, higher, more, above, ahead, ahead of, edged out, extra, additional, outsold, beat, beating, \
exceeded, exceed, dearer, larger, bigger, greater, stronger, uplift, uptick, boost, rebounded, recovered, \
doubled, outspent, outperformed, outnumber, more expensive, lead, swelled, expanded, ↑, ▲, ⬆, 📈
direction down: down, fell, fall, fallen, falling, drop, dropped, dropping, decline, declined, declining, \
decrease, decreased, decreasing, dip, dipped, shrank, shrunk, shrink, slid, slide, slip, slipped, slump, \
slumped, plunged, tumbled, sank, eased, lower, less, fewer, below, behind, trail, trailed, trailing, \
shortfall, short of, cheaper, smaller, weaker, reduction, reduced, cut, lost, loss, halved, contracted, \
softened, lag, lagged, less expensive, ↓, ▼, ⬇, 📉
direction better: improved, improvement, better
direction worse: worsened, worse, deteriorated
cue change: change, changed, difference, differ, gap, delta, δ, swing, moved, apart, separate, variance
cue sum: together, combined, altogether, in all, in total, total, totalling, totaling, totalled, totaled, \
add up, added up, sum, between them, jointly, collectively, plus
cue whole: overall, all time, shop, store, site, total, in all, whole, entire, altogether, on record, ever
cue shown: these, those, listed, shown, here, above, below, following
cue extreme: top, best, worst, most, least, largest, biggest, highest, lowest, smallest, dearest, cheapest, \
priciest, newest, latest, oldest, busiest, slowest, quietest, strongest, weakest, peak, peaked, leading, \
leader, bestseller, bottom, first, high, low, record, recent
cue some: one, another, each, second, third, fourth, fifth, next, runner, he, she, his, her, it, its, they, \
their, them, range, ranged, ranging, between, single, other, apiece
cue rest: rest, remaining, remainder, other, else, leave, leaving
cue none: no, none, without, uncategorised, uncategorized, unassigned
cue per: per, each, every, monthly, weekly, daily, a month, a week, a day, an order
cue in_turn: respectively
cue plain: make up, made up, making up, follow up, tied up, set up, up to, break down, broken down, account \
for, accounted for, accounting for, at least, at most, ate up, eat up, took up, take up, rang up, chalked \
up, clocked up, built up, piled up, signed up, went down well, or more, or less, or fewer, cash on, in \
order to, picked up, racked up, end up, ended up, went live
word against: than, vs, versus, against, compared with, compared to, compare with, compare to, relative to
word beside: on, over, from, since, below, above, behind, ahead of, short of, outsold, beat, beating, \
exceeded, exceed, trail, trailed, trailing, outspent, outperformed, outnumber, lead, edged out
word aside: non, after, before, excluding, including, excl, incl, less, minus, net of, on top of, without, \
no, except, outside, other than, apart from, not counting, besides
word until: as of, since, until, by, through, up to, as at
word not: not, t, never, no longer, cannot
word from: from
word by: by
word to: to, reach, reaching, at, →
word of: of, out of
word and: and, or, plus, &, +
word but: but, while, whereas, although, though, because, despite, with, which, so, yet, followed by, when
"""
_GERMAN = """
amount net: netto, nettoumsatz, nettoumsätze, nettoerlös
amount gross: brutto, bruttoumsatz, bruttoumsätze
amount total_sales: gesamtumsatz
amount sales: umsatz, umsätze, einnahmen, ausgegeben
amount price: preis, kostet
amount refund: erstattungen, rückerstattungen, erstattet
amount coupon: gutschein, gutscheine, rabatt, rabatte
amount tax: steuer, steuern
amount shipping: versand, versandkosten
amount average: durchschnitt, durchschnittlich, durchschnittliche, durchschnittlichen, schnitt
other profit: gewinn, marge, nettogewinn, reingewinn
other visitor: besucher
thing order: bestellung, bestellungen
thing sold: verkauft, verkaufte
thing stock: lager, bestand, lagerbestand, vorrätig
thing unit: stück, einheiten, artikel
thing product: produkt, produkte, artikel
thing post: beitrag, beiträge, artikel
thing review: bewertung, bewertungen, rezensionen
thing rating: sterne, sternen, bewertung, durchschnittsbewertung
thing comment: kommentar, kommentare
thing user: benutzer, nutzer
thing customer: kunde, kunden
thing use: eingelöst, verwendet
thing hit: aufrufe, aufrufen, aufgerufen, zugriffe, gelesen
state waiting: warten, ausstehend, ausstehende
state completed: abgeschlossen, abgeschlossene
state cancelled: storniert, stornierte
state failed: fehlgeschlagen, fehlgeschlagene
state published: veröffentlicht, veröffentlichte
state approved: genehmigt, freigegeben
state draft: entwurf, entwürfe
state archived: archiviert, archivierte
direction up: über
direction down: unter
state spam: spam
direction up: stieg, stiegen, gestiegen, anstieg, wuchs, gewachsen, zuwachs, mehr, höher, plus, zugelegt, \
legte
direction down: sank, sanken, gesunken, fiel, fielen, gefallen, rückgang, zurück, zurückgegangen, weniger, \
niedriger, minus
cue sum: zusammen, insgesamt
word against: als, gegenüber, vergleich, unter, über
word from: von
word to: auf
word of: von, der, des
word and: und
word but: aber, während, mit
"""
_FRENCH = """
amount net: net, nette
amount gross: brut, brute
amount total_sales: ventes totales
amount sales: vente, chiffre d affaires, dépensé, rapporté
amount price: prix, coûte
amount refund: remboursement, remboursé
amount coupon: coupon, remise, réduction
amount tax: taxe, tva
amount shipping: livraison, expédition
amount average: moyen, moyenne
other profit: bénéfice, marge, profit
other visitor: visiteur
thing order: commande
thing sold: vendu, vendue
thing stock: stock, reste
thing unit: unité, article, exemplaire
thing product: produit
thing post: article
thing review: avis
thing rating: note, étoile
thing comment: commentaire
thing user: utilisateur
thing customer: client
thing use: utilisé, utilisation
thing hit: vue, vu, consulté, lu
state waiting: attente, attendent
state completed: terminée
state cancelled: annulée
state failed: échoué, échouée
state published: publié
state approved: approuvé
state draft: brouillon
state archived: archivé
state spam: spam, indésirable
direction up: hausse, augmenté, augmentation, progressé, progression, bondi, grimpé, de plus
direction down: baisse, baissé, diminué, diminution, reculé, recul, chuté, chute, de moins
cue sum: ensemble, total
word against: contre, par rapport, que, qu
word to: à
word of: de, des, du, sur
word and: et
word but: mais, tandis, avec
"""
_SPANISH = """
amount net: neto, neta
amount gross: bruto, bruta
amount total_sales: ventas totales
amount sales: venta, ingreso, facturación, gastado, gastó
amount price: precio, cuesta
amount refund: reembolso, devoluciones
amount coupon: cupón, cupones, descuento
amount tax: impuesto, iva
amount shipping: envío
amount average: medio, media, promedio
other profit: beneficio, ganancia, margen
other visitor: visitante
thing order: pedido
thing sold: vendido, vendida, vendieron, vendió
thing stock: stock, existencia, quedan
thing unit: unidades, artículo
thing product: producto
thing post: entrada, artículo
thing review: reseña, valoraciones, opiniones
thing rating: estrella, valoración, puntuación
thing comment: comentario
thing user: usuario
thing customer: cliente
thing use: usado, utilizado, uso, canjeado
thing hit: visita, vista, visto, leído
state waiting: pendiente, espera
state completed: completado
state cancelled: cancelado
state failed: fallido
state published: publicado, publicada
state approved: aprobado, aprobada
state draft: borrador, borradores
state archived: archivado
state spam: spam
direction up: subió, subieron, subido, subida, aumentó, aumentaron, aumentado, creció, crecieron, crecido, \
más
direction down: bajó, bajaron, bajado, cayó, cayeron, caído, caída, disminuyó, disminuyeron, descenso, \
menos
cue sum: juntos, total
cue plain: el más, la más
word against: que, frente, respecto
word to: a, hasta
word of: de, del
word and: y
word but: pero, mientras, con
"""
_TABLES = {"en": _ENGLISH, "de": _GERMAN, "fr": _FRENCH, "es": _SPANISH}
#: Common words that few other languages have.
_TELLTALES = {
    "en": "the and are were has have with your you from than this that there which been it its they to at by",
    "de": "der die das und ist sind wurde wurden hat haben mit im vom bei auf um liegt beträgt gibt von für",
    "fr": "le les des du et est sont ont avec pour une aux au il vous votre ce cette sur été",
    "es": "el los las y son han ha hay fueron fue está están tiene tienes más este hasta del por",
}
_FILLERS = """
a an the this that there here is are was were be been being has have had do does did you your we our i s ve
re of in on at to for from by with as and or so far now currently still only just also already about around
roughly approximately nearly almost over under some all any came come stand stood total count number num
value amount worth stat blog site shop store last period than then which who got took take made make reached
placed received recorded logged hold contain time right very little what why how new good
"""
#: What a word in a sentence may stand for in a result, beside itself.
COVERS = {
    "sales": {"net", "gross", "total_sales", "amount"},
    "total_sales": {"amount"},
    "price": {"amount"},
    "unit": {"sold", "stock", "product", "post"},
    "rating": {"review"},
    "waiting": {"pending", "processing", "on_hold", "scheduled"},
    "open": {"pending", "processing", "on_hold"},
    "unpaid": {"pending", "on_hold"},
}
#: The same, but only where no result makes the distinction.
NEAR = {
    "live": {"published", "approved", "active"},
    "published": {"live", "approved"},
    "unpublished": {"draft"},
    "draft": {"unpublished"},
    "active": {"published", "live", "not_expired"},
    "customer": {"user", "review"},
}
#: They give way to any more exact word beside them.
BROAD = frozenset({"sales", "price", "unit", "waiting", "open", "site", "time"})
#: What is counted of a row, rather than the kind of thing that the row is.
TALLIES = frozenset({"sold", "stock", "use", "hit", "rating"})
#: Stored values that people call otherwise. Countries' names come from Babel.
ALIASES = {
    "bacs": "bank transfer, wire transfer, überweisung, virement, transferencia",
    "cod": "cash on delivery, nachnahme, contra reembolso",
    "cheque": "check payment",
    "paypal": "paypal",
    "stripe": "card, credit card",
    "administrator": "admin",
    "US": "USA, U.S., America, American",
    "GB": "UK, Britain, British",
    "FR": "French",
    "DE": "German",
    "ES": "Spanish",
    "IT": "Italian",
    "NL": "Dutch",
    "CH": "Swiss",
    "CA": "Canadian",
    "AU": "Australian",
    "JP": "Japanese",
    "CN": "Chinese",
    "IN": "Indian",
}
_NUMERALS = "one two three four five six seven eight nine ten eleven twelve"
NUMERALS = {word: value for value, word in enumerate(_NUMERALS.split(), 1)} | {"both": 2}
TOKEN = re.compile(r"[^\W\d_]+|\d+|[&+→↑↓▲▼⬆⬇📈📉]")

Meaning = tuple[str, str]


def fold(word: str) -> str:
    """Without case, accents or a plural's ending."""
    word = "".join(c for c in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(c))
    return re.sub(r"(?<=...)(?:(?<=x)es|(?<![sui])s)$|(?<=^ad)s$", "", re.sub(r"(?<=..)ies$", "y", word))


def tokens_of(text: str) -> tuple[str, ...]:
    return tuple(map(fold, TOKEN.findall(text)))


FILLERS = frozenset(tokens_of(_FILLERS))


@cache
def phrases_in(language: str) -> dict[tuple[str, ...], list[Meaning]]:
    phrases: dict[tuple[str, ...], list[Meaning]] = {}
    for line in _TABLES.get(language, "").strip().splitlines():
        head, listed = line.split(": ")
        kind, concept = head.split()
        for phrase in listed.split(", "):
            phrases.setdefault(tokens_of(phrase), []).append((kind, concept))
    return phrases


def concepts_of(kind: str) -> frozenset[str]:
    return frozenset(name for each in phrases_in("en").values() for sort, name in each if sort == kind)


AMOUNTS, THINGS, OTHERS = concepts_of("amount"), concepts_of("thing"), concepts_of("other")
_ENGLISH_WORDS = FILLERS.union(*phrases_in("en"))


def covered_by(concepts: frozenset[str]) -> frozenset[str]:
    return concepts.union(*(COVERS.get(concept, ()) for concept in concepts))


def language_of(words: list[str]) -> str | None:
    """One of those that have a table, "" for any other, or None if the words are too few to tell."""
    lowered = [word.lower() for word in words]
    scores = {language: sum(map(telling.split().count, lowered)) for language, telling in _TELLTALES.items()}
    if (best := max(scores, key=scores.__getitem__)) != "en":
        return best
    # A word with a capital may be a name, which says nothing of the language.
    common = [fold(word) for word in words if len(word) > 1 and word.isalpha() and not word[0].isupper()]
    english = sum(word in _ENGLISH_WORDS for word in common)
    if scores["en"] > 1 or (scores["en"] and english * 3 >= len(common)):
        return "en"
    is_foreign = len(common) > 3 or not "".join(common).isascii()
    return "" if is_foreign and english * 3 < len(common) else None
