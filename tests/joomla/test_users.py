from phpclaw_admin.caller import USE_CHAT
from tests.support.joomla import USERS, all_rows, data, ids, local, pick, warning_codes
from tests.support.sites import caller_with


def test_every_user_is_as_joomla_lists_them(any_joomla):
    same = "id name username email block requireReset has_mfa"
    titles = {group["id"]: group["title"] for group in any_joomla.truth["users_by_group"]}
    rows = all_rows(any_joomla, USERS, columns=["*"], order_by="id", order_dir="ASC")
    for row, known in zip(rows, any_joomla.truth["users"], strict=True):
        assert pick(row, same) == pick(known, same)
        assert row["registerDate"] == local(any_joomla, known["registerDate"])
        assert row["lastvisitDate"] == local(any_joomla, known["lastvisitDate"])
        assert sorted(row["groups"]) == sorted(titles[group] for group in known["groups"])
        assert row["super_user"] == known["can"]["core.admin"]


def test_counts(any_joomla):
    known, stats = any_joomla.truth["user_counts"], data(any_joomla, USERS, aggregate=True)["stats"]
    assert [stats[name] for name in ("total", "active", "blocked", "never_logged_in")] == [
        known[name] for name in ("all", "enabled", "blocked", "never_visited")
    ]
    for flag, name in {
        "blocked": "blocked",
        "never_logged_in": "never_visited",
        "awaiting_activation": "not_activated",
        "has_mfa": "with_mfa",
    }.items():
        assert len(ids(any_joomla, USERS, **{flag: True})) == known[name]
        assert len(ids(any_joomla, USERS, **{flag: False})) == known["all"] - known[name]


def test_members_of_each_group(any_joomla):
    groups = any_joomla.truth["users_by_group"]
    for group in groups:
        assert ids(any_joomla, USERS, group=group["title"].upper()) == group["direct_user_ids"]
        below = ids(any_joomla, USERS, group="ignored", group_id=group["id"], with_child_groups=True)
        assert below == group["user_ids_with_child_groups"]
    assert data(any_joomla, USERS, aggregate=True)["by_group"] == [
        pick(group, "id title") | {"count": len(group["direct_user_ids"])} for group in groups
    ]


def test_an_unknown_group_lists_the_real_ones(made_joomla):
    error = made_joomla.call(USERS, {"group": "Wizards"})["error"]
    assert error["code"] == "UNKNOWN_GROUP"
    assert error["user_groups"] == [pick(group, "id title") for group in made_joomla.made.rows("usergroups")]


def test_permissions_are_joomlas_own(any_joomla):
    truth = any_joomla.truth
    assert ids(any_joomla, USERS, super_user=True) == truth["super_user_ids"]
    for permission in truth["users"][0]["can"]:
        assert ids(any_joomla, USERS, can=permission) == [
            u["id"] for u in truth["users"] if u["can"][permission]
        ]
    for asset, actions in truth["acl_allowed_user_ids"].items():
        for action, allowed in actions.items():
            assert ids(any_joomla, USERS, can=f"{action} on {asset}") == allowed


def test_never_sorts_as_the_oldest_visit(made_joomla):
    visits = [row["lastvisitDate"] or "" for row in all_rows(made_joomla, USERS, order_by="lastvisitDate")]
    assert visits == sorted(visits, reverse=True)


def test_the_sensitive_warning_needs_a_row(made_joomla):
    assert made_joomla.call(USERS)["meta"]["sensitive_fields_returned"] == [
        "username",
        "email",
        "lastvisitDate",
    ]
    assert "SENSITIVE_DATA" not in warning_codes(made_joomla.call(USERS, {"search": "nobody at all"}))


def test_personal_data_cannot_be_read_searched_or_sorted_without_the_capability(made_joomla):
    def ask(**arguments):
        return made_joomla.call(USERS, arguments, caller_with(USE_CHAT))

    someone = made_joomla.made.rows("users")[0]
    assert list(ask()["data"]["users"][0]) == ["id", "name", "registerDate", "block"]
    assert ids(made_joomla, USERS, search=someone["email"]) == [someone["id"]]
    assert ask(search=someone["email"])["meta"]["total"] == 0
    assert ask(search=someone["name"])["meta"]["total"] > 0
    for arguments in ({"order_by": "email"}, {"last_visit_after": "2025-01-01"}, {"never_logged_in": True}):
        assert ask(**arguments)["error"]["code"] == "FORBIDDEN"


def test_view_levels_are_those_that_joomla_authorises(any_joomla):
    titles = {level["id"]: level["title"] for level in any_joomla.truth["view_levels"]}
    known = {user["id"]: [titles[key] for key in user["view_levels"]] for user in any_joomla.truth["users"]}
    rows = all_rows(any_joomla, USERS, columns=["view_levels"])
    assert {row["id"]: row["view_levels"] for row in rows} == known
