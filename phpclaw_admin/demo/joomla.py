"""The demo's Joomla site: a harbour town's community paper."""

from datetime import date, datetime, timedelta
from itertools import product
from pathlib import Path
from random import Random

from phpclaw_admin.demo import joomla_install as tables
from phpclaw_admin.demo.joomla_install import (
    AUTHOR,
    EDITOR,
    MANAGER,
    REGISTERED,
    SUPER_USERS,
    install_joomla,
    nested_set,
)
from phpclaw_admin.demo.words import latest_moment, moments, person, slugify
from phpclaw_admin.demo.writer import SiteWriter
from phpclaw_admin.sites.spec import SiteSpec

PREFIX = "jos_"
_CONFIGURATION = f"""<?php
class JConfig {{
    public $sitename = 'The Saltmarsh Courier';
    public $live_site = 'https://demo-joomla.example.com';
    public $offset = 'Europe/Dublin';
    public $dbprefix = '{PREFIX}';
}}
"""
_STAFF = (SUPER_USERS, SUPER_USERS, MANAGER, EDITOR, EDITOR, AUTHOR, AUTHOR, AUTHOR)
_READERS = 56
#: By id: the parent's id, the title, and how it differs from a published, public category.
_CATEGORIES: dict[int, tuple[int, str, dict[str, int]]] = {
    1: (0, "ROOT", {}),
    2: (1, "News", {}),
    3: (2, "Council", {}),
    4: (2, "Harbour", {}),
    5: (1, "What's On", {}),
    6: (1, "Sport", {}),
    7: (1, "Members' Corner", {"access": 2}),
    8: (1, "Last Year's Festival", {"published": 0}),
    9: (1, "Letters", {}),
}
#: The categories in which each subject may appear. Letters stays empty.
_SUBJECTS = {
    "The town library": (2, 3),
    "The coast path": (2, 3),
    "The market hall": (3, 5),
    "The lifeboat station": (4,),
    "The island ferry": (4,),
    "The folk night": (5,),
    "The lantern parade": (5, 8),
    "The rowing club": (6,),
    "The junior regatta": (6, 8),
    "The history society": (2, 7),
}
_HAPPENINGS = (
    *("is looking for volunteers", "wins a county grant", "has a record year", "in pictures"),
    *("gets a new timetable", "marks an anniversary", "asks for your views", "prepares for winter"),
)
_TAGS = ("Volunteering", "Funding", "Families", "Heritage", "Transport")


def build_joomla(folder: Path, today: date) -> SiteSpec:
    """Build the site in an empty folder."""
    (folder / "configuration.php").write_text(_CONFIGURATION, encoding="utf-8")
    url = f"sqlite:///{folder / 'joomla.sqlite'}"
    with SiteWriter(url, PREFIX) as rows:
        add_paper(rows, today)
    return SiteSpec("demo-joomla", "joomla", url, PREFIX, path=str(folder))


def add_paper(rows: SiteWriter, today: date) -> None:
    random, now = Random(1), latest_moment(today)
    install_joomla(rows, now)
    _add_users(rows, random, now)
    _add_categories_and_tags(rows, now - timedelta(days=900))
    _add_articles(rows, random, now)
    _add_navigation(rows)


def _add_users(rows: SiteWriter, random: Random, now: datetime) -> None:
    joined = moments(random, len(_STAFF), now - timedelta(days=600), 300) + moments(
        random, _READERS, now, 500
    )
    groups = [*_STAFF, *[REGISTERED] * _READERS]
    for number, (group, registered) in enumerate(zip(groups, joined, strict=True), 1):
        someone, is_staff = person(random, number), group != REGISTERED
        has_visited = is_staff or random.random() < 0.8
        visit = now - (now - registered) * random.random() * (0.02 if is_staff else 1)
        user = rows.add(
            tables.USERS,
            name=someone.name,
            username=someone.login,
            email=someone.email,
            block=int(not is_staff and random.random() < 0.08),
            sendEmail=int(group == SUPER_USERS),
            registerDate=registered,
            lastvisitDate=visit if has_visited else None,
        )
        rows.add(tables.MEMBERSHIPS, user_id=user, group_id=group)
    rows.add(tables.SECOND_FACTORS, user_id=1, title="Phone", method="totp")


def _add_categories_and_tags(rows: SiteWriter, founded: datetime) -> None:
    paths: dict[int, list[str]] = {}
    for node in nested_set({category: parent for category, (parent, _, _) in _CATEGORIES.items()}):
        parent, title, differences = _CATEGORIES[node["id"]]
        path = paths[node["id"]] = [*paths[parent], slugify(title)] if parent else []
        rows.add(
            tables.CATEGORIES,
            **node | differences,
            level=len(path),
            path="/".join(path),
            extension="com_content" if parent else "system",
            title=title,
            alias=slugify(title),
            created_time=founded,
            modified_time=founded,
        )
    for node, title in zip(_under_a_root(len(_TAGS)), ("ROOT", *_TAGS), strict=True):
        rows.add(tables.TAGS, **node, title=title, alias=slugify(title))


def _add_articles(rows: SiteWriter, random: Random, now: datetime) -> None:
    stories = list(product(_SUBJECTS, _HAPPENINGS))
    random.shuffle(stories)
    minutes = rows.add(tables.FIELDS, context="com_content.article", name="minutes", title="Minutes to read")
    for (subject, happening), created in zip(stories, moments(random, len(stories), now, 400), strict=True):
        title, age = f"{subject} {happening}", now - created
        state = random.choices((1, 0, 2, -2), (84, 7, 6, 3))[0]
        is_scheduled, has_expired = (
            age.days < 25 and random.random() < 0.6,
            age.days > 60 and random.random() < 0.06,
        )
        is_featured = state == 1 and age.days < 90 and random.random() < 0.3
        article = rows.add(
            tables.CONTENT,
            title=title,
            alias=slugify(title),
            introtext=f"<p>{title}. Our reporter spoke to the people behind it.</p>",
            metadesc=f"{title}: the full story." if random.random() < 0.7 else "",
            state=state,
            catid=random.choice(_SUBJECTS[subject]),
            created=created,
            created_by=random.randint(3, len(_STAFF)),
            modified=created + age * random.random() ** 8,
            publish_up=now + timedelta(days=random.randint(3, 14), hours=9) if is_scheduled else created,
            publish_down=created + timedelta(days=45) if has_expired else None,
            hits=0 if is_scheduled or state == 0 else int(random.lognormvariate(5, 0.9)),
            featured=int(is_featured),
        )
        rows.add(tables.FIELD_VALUES, field_id=minutes, item_id=str(article), value=str(len(title) // 9))
        if is_featured:
            rows.add(tables.FRONTPAGE, content_id=article)
        for tag in random.sample(range(2, len(_TAGS) + 2), random.randint(0, 2)):
            rows.add(tables.TAGGINGS, content_item_id=article, tag_id=tag)


def _add_navigation(rows: SiteWriter) -> None:
    views = {"Home": "featured"} | {
        _CATEGORIES[key][1]: f"category&layout=blog&id={key}" for key in (2, 5, 6)
    }
    root, *items = _under_a_root(len(views))
    rows.add(tables.MENU, **root, title="Menu_Item_Root", alias="root")
    for node, (title, view) in zip(items, views.items(), strict=True):
        rows.add(
            tables.MENU,
            **node,
            level=1,
            menutype="mainmenu",
            title=title,
            alias=slugify(title),
            link=f"index.php?option=com_content&view={view}",
            home=int(title == "Home"),
        )
    rows.add(tables.MODULES, title="Main Menu", module="mod_menu", position="menu")
    rows.add(tables.MODULES, title="Most Read", module="mod_articles", position="sidebar-right")
    rows.add(tables.MODULES, title="Members' Login", module="mod_login", position="sidebar-right", ordering=1)
    rows.add(tables.MODULES, title="Tides", module="mod_tidetable", position="footer", published=0)


def _under_a_root(count: int) -> list[dict[str, int]]:
    return list(nested_set({1: 0} | dict.fromkeys(range(2, count + 2), 1)))
