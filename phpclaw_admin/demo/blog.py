"""Fill a WordPress site with a journal: writers, posts, comments, pages, media and a menu."""

from datetime import date, datetime, timedelta
from random import Random

from phpclaw_admin.demo import wordpress_schema as wp
from phpclaw_admin.demo.topics import GARDENING, Topic
from phpclaw_admin.demo.wordpress import THEME
from phpclaw_admin.demo.wordpress_writer import WordPressWriter
from phpclaw_admin.demo.words import latest_moment, moments, person, slugify

_SPAM = 'Great post! <a href="https://pills.example.net">Cheap watches here</a>'
_STAFF = ("editor", "author", "author", "contributor")
_HISTORY_DAYS = 540


def add_blog(
    site: WordPressWriter, today: date, *, topic: Topic = GARDENING, posts: int = 110, readers: int = 36
) -> None:
    _Journal(site, topic, latest_moment(today)).write(posts, readers)


class _Journal:
    def __init__(self, site: WordPressWriter, topic: Topic, now: datetime) -> None:
        self.site = site
        self.topic = topic
        self.now = now
        self.founded = now - timedelta(days=_HISTORY_DAYS + 10)
        self.random = Random("journal")
        self.categories = {name: site.add_term("category", name) for name in topic.subjects}
        self.tags = [site.add_term("post_tag", name) for name in topic.tags]
        staff = (
            site.add_user(person(self.random, n), role, self.founded) for n, role in enumerate(_STAFF, 1)
        )
        self.writers = [1, *staff]

    def write(self, posts: int, readers: int) -> None:
        random, now, topic = self.random, self.now, self.topic
        self.site.options["blogdescription"] = topic.tagline
        for number, joined in enumerate(moments(random, readers, now, _HISTORY_DAYS), len(self.writers)):
            self.site.add_user(person(random, number), "subscriber", joined)
        self._add_pages_and_menu()
        ideas = [(c, s, t) for c, subjects in topic.subjects.items() for s in subjects for t in topic.titles]
        random.shuffle(ideas)
        published = [
            *moments(random, posts - 2, now - timedelta(7), _HISTORY_DAYS),
            *moments(random, 2, now, 5),
        ]
        plan = [(when, "publish") for when in published]
        plan += zip(moments(random, 4, now, 20), ("draft", "draft", "pending", "draft"), strict=True)
        plan.append((now + timedelta(days=6, hours=9), "future"))
        ids = [self._add_post(*ideas[n % len(ideas)], when, status) for n, (when, status) in enumerate(plan)]
        self.site.options["sticky_posts"] = [ids[posts // 2]]

    def _add_post(self, category: str, subject: str, title: str, when: datetime, status: str) -> int:
        random = self.random
        count = random.choice((0, 0, 1, 2, 3, 5)) if status == "publish" else 0
        states = random.choices(("1", "0", "spam"), (16, 2, 1), k=count)
        text = " ".join(random.sample(self.topic.sentences, 4)).replace("{}", subject)
        post_id = self.site.add_post(
            "post",
            title.format(subject),
            when,
            status=status,
            terms=[self.categories[category], *random.sample(self.tags, 2)],
            post_author=random.choice(self.writers),
            post_content=f"<!-- wp:paragraph -->\n<p>{text}</p>\n<!-- /wp:paragraph -->",
            comment_count=states.count("1"),
        )
        for state in states:
            written = when + min(self.now - when, timedelta(days=12)) * random.random()
            comment = _SPAM if state == "spam" else random.choice(self.topic.comments)
            reader = person(random, random.randrange(100, 999))
            self.site.add_comment(post_id, reader, comment, written, comment_approved=state)
        if status == "publish" and random.random() < 0.3:
            self._add_photo(post_id, subject, when)
        return post_id

    def _add_photo(self, post_id: int, subject: str, when: datetime) -> None:
        name = f"{slugify(subject)}-{post_id}"
        file = f"{when:%Y/%m}/{name}.jpg"
        facts = {"width": 1600, "height": 1067, "file": file, "filesize": self.random.randrange(2**17, 2**21)}
        self.site.add_post(
            "attachment",
            f"Our {subject} in {when:%B}",
            when,
            status="inherit",
            post_name=name,
            post_parent=post_id,
            post_mime_type="image/jpeg",
            meta={
                "_wp_attached_file": file,
                "_wp_attachment_metadata": facts,
                "_wp_attachment_image_alt": self.random.choice(("", self.topic.photo.format(subject))),
            },
        )

    def _add_pages_and_menu(self) -> None:
        site = self.site
        pages = [
            site.add_post("page", title, self.founded, post_content=f"<p>{title}: the details.</p>")
            for title in self.topic.pages
        ]
        menu = site.add_term("nav_menu", "Main menu")
        site.options[f"theme_mods_{THEME}"] = {"nav_menu_locations": {"primary": menu}}
        targets = [("taxonomy", "category", term) for term in self.categories.values()]
        targets += [("post_type", "page", page) for page in pages[:3]]
        for order, (kind, name, target) in enumerate(targets, 1):
            item = site.add_post("nav_menu_item", "", self.founded, terms=[menu], menu_order=order)
            facts = {"type": kind, "object": name, "object_id": target, "menu_item_parent": 0}
            site.add_meta(wp.POSTMETA, item, {f"_menu_item_{key}": value for key, value in facts.items()})
