"""An owner's everyday words, each under the word that a tool would use for the subject.

A subject ends with its commonest words in German, French, Spanish, Italian, Portuguese and Dutch.
"""

import re
from functools import cache

from phpclaw_admin.agent.selection.words import terms_in

_EVERYDAY_WORDS = {
    "sales report": """
        revenue, earn, income, turnover, takings, money, profit, gross, net, sold, bestseller, best seller,
        best selling, top seller, popular, basket, aov, refund, business, quarter, trade, perform, margin,
        growth, trend, figures, weekly, monthly,
        umsatz, verkäufe, verkauft, ventes, chiffre affaires, ventas, ingresos, vendite, fatturato, vendas,
        omzet""",
    "orders": """
        purchase, checkout, transaction, unpaid, paid, payment, fulfil, fulfill, dispatch, invoice, bought,
        buy, cancelled, refund, packing, paypal, stripe, return, chargeback, abandoned, shipped, receipt,
        outstanding, sent,
        bestellung, bestellungen, commande, pedido, ordini, ordine, encomendas, bestellingen""",
    "products": """
        item, catalog, catalogue, goods, merchandise, price, cost, cheap, cheapest, expensive, sku, sell,
        variation, range, carry, charge, size, colour, color, brand, listing, merch, variant, priced,
        produkt, produkte, produit, producto, prodotti, produto, producten""",
    "stock": """
        inventory, restock, reorder, replenish, sold out, run out, running low, warehouse, shelf, shelves,
        backorder, left, unit, quantity, available, unavailable, hand, topping, supply, supplier,
        stocktake, shortage, remaining, low,
        lager, lagerbestand, bestand, rupture, inventario, existencias, agotado, magazzino, estoque,
        voorraad""",
    "customer": """
        client, buyer, shopper, spent, spend, lifetime, loyal,
        kunde, kunden, cliente, clienti, klant, klanten""",
    "coupons": """
        discount, voucher, promo, promotion, deal, offer code, redeem, code, offer, special, gift listing,
        percent,
        gutschein, gutscheine, rabatt, réduction, cupón, cupones, descuento, sconto, cupom, kortingscode""",
    "reviews": """
        rating, rated, star, feedback, testimonial, complain, complaint, unhappy, happy, opinion, think,
        satisfied, love, hate, dislike, praise, recommend, negative, positive, score,
        bewertung, bewertungen, avis, reseñas, opiniones, recensioni, avaliações, beoordelingen""",
    "shipping": """
        delivery, deliver, postage, courier, freight, pickup, collect, abroad, international, parcel, send,
        carrier, overseas, express, dhl, fedex, royal mail,
        versand, versandkosten, livraison, envío, spedizione, frete, verzending""",
    "tax": """
        vat, gst, duty, levy,
        steuer, steuersätze, mwst, mehrwertsteuer, tva, iva, impuestos, imposto, btw""",
    "posts articles": """
        post, article, blog, page, draft, publish, unpublished, wrote, written, story, news, content,
        piece, entry, headline, trash, sticky, featured, writing, edited, updated, policy, faq,
        announcement, tutorial, recipe,
        beitrag, beiträge, artikel, seiten, artículos, entradas, articoli, artigos, berichten""",
    "users": """
        account, member, subscriber, admin, administrator, editor, author, staff, team, people, sign up,
        signup, register, join, login, logged, access, role, permission, contributor, who, password,
        profile, username, colleague, employee, manager,
        benutzer, nutzer, utilisateurs, usuarios, utenti, usuários, gebruikers""",
    "comments": """
        reply, discussion, moderate, moderation, spam, commenter, reader, remark, respond, visitor, troll,
        abusive, rude, pingback, trackback, conversation, saying,
        kommentar, kommentare, commentaires, comentarios, commenti, comentários, reacties""",
    "media": """
        image, photo, picture, pic, upload, attachment, pdf, video, audio, logo, gallery, jpg, jpeg, png,
        alt, document, thumbnail, graphic, banner, icon, screenshot, svg, gif, webp, mp4, mp3, brochure,
        artwork,
        bilder, bild, fotos, imágenes, immagini, imagens, afbeeldingen""",
    "menus": """
        navigation, nav, navbar, header, footer, link, dropdown, top bar, button, tab, sidebar, submenu,
        menü, menú""",
    "plugins extensions": """
        plugin, extension, addon, module, component, template, install, activate, deactivate, disabled,
        enabled, outdated, yoast, jetpack, akismet, elementor, akeeba, tool, seo, cache, firewall, backup,
        form, builder, wordfence, integration, active,
        erweiterungen, complementos, extensiones, estensioni""",
    "categories taxonomy": """
        category, tag, topic, section, term, label, department, collection, organise, organize, grouped,
        kategorie, kategorien, catégories, categorías, categorie, categorias, categorieën""",
    "option": """
        setting, configuration, configure, tagline, timezone, time zone, permalink, homepage, front page,
        name, title, called, language, theme, date format, url, address, currency, search engine, google,
        indexing, registration, public, private, week start, locale, default, preference, domain, slogan,
        einstellungen, réglages, paramètres, ajustes, impostazioni, configurações, instellingen""",
    "cron": """
        schedule, job, task, background, recurring, overdue, automatic, automated, nightly, hourly, timer,
        queue, queued, event, routine, trigger, daily,
        aufgaben, tâches, tareas, attività, tarefas, taken""",
    "log": """
        error, warning, crash, fatal, exception, bug, broken, broke, white screen, blank, debug,
        deprecated, wrong, fail, 500, stack trace, working, glitch, timeout, memory, php,
        fehler, erreur, errores, errori, erros, fouten""",
    "health": """
        healthy, checkup, okay, ok, problem, issue, wrong, slow, update, outdated, version, secure,
        security, hacked, attention, worry, audit, maintenance, stuck, stalled, broken, working, status,
        overview, vulnerable, patch, upgrade, speed,
        aktualisierungen, mises, actualizaciones, aggiornamenti, atualizações""",
    "sql": """
        database, db, table, query, select, column, row, meta, postmeta, custom field, duplicate, join,
        datenbank, données, datos""",
    "zip write": """
        build, generate, scaffold, develop, create plugin, make plugin, write plugin, create extension,
        make extension, write extension, create module, make module, package, bundle, archive, compress""",
    "project": "folder, directory, structure, tree, composer, framework, layout, dependency",
    "code search": "grep, function, class, occurrence, defined, source, todo",
    "file": "open, readme, workspace",
}
_SHAPES = {
    "coupons": re.compile(r"\b[A-Z]{3,20}\d{1,4}\b|[\d%] off\b"),
    "customer": re.compile(r"\b(?:user|account|member) #?\d", re.IGNORECASE),
    "option": re.compile(r"\b[a-z]{2,30}_[a-z_]{2,60}\b|\b(?:turned|switched|set) (?:on|off|to)\b"),
    "products": re.compile(r"\b(?:do we (?:still )?(?:have|do)|have we got|how much (?:is|are|for))\b", re.I),
    "stock": re.compile(r"\b(?:still have|(?:are|is|we're) out of|enough)\b", re.IGNORECASE),
    "plugins": re.compile(r"\b(?:we (?:use|using|run)|is \w{1,30} (?:running|on))\b", re.IGNORECASE),
    "reviews": re.compile(r"\b(?:people|customers|buyers|anyone) (?:like|say)", re.IGNORECASE),
    "health": re.compile(r"\bhow(?:'s| is| are) (?:the|my|our) (?:web)?sites?\b", re.IGNORECASE),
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
