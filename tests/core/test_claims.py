"""The check of cited sentences. The corpus in `bench/claims` has the ordinary cases."""

import pytest

from bench.claims import cases
from core.text.claims import citations
from core.text.claims.check import unverified
from core.text.claims.marks import Result, marked, shortened

RESULTS = {
    1: Result("connections 4177"),
    2: Result("waiters 12 on db-1"),
    3: Result("queue 9352 (unverified)"),
}


def checked(text, language="en"):
    return marked(text, unverified(text, RESULTS), language)


@pytest.mark.parametrize(
    "tags",
    [
        "[T1-T2]",
        "[T1–2]",
        "[T1 and T2]",
        "[T1, T2]",
        "[T1][T2]",
        "[T1, and T2]",
        "[ T1 T2 ]",
        "【T1、T2】",
        "[T1和T2]",
        "【T1 至 T2】",
        "［Ｔ１，Ｔ２］",
        "【T1】【T2】",
        "[T1～T2]",
    ],
)
def test_each_form_cites_both(tags):
    assert citations.cited(f"So {tags}.") == {1, 2}
    assert checked(f"4177, 12 and 77 {tags}.") == f"4177, 12 and 77 (unverified) {tags}."


def test_code_and_long_ranges_cite_little():
    assert citations.cited("`[T1]`\n```\n[T2]\n```") == set()
    assert citations.cited("[T1-T99999999]") == {1, 99999999}


@pytest.mark.parametrize(
    "text",
    [
        "It has 12! [T1]. It has 12 [T2]. It has 99.",
        "It has 99. It has 98!. [T1] It has 97.",
        "1. It has 99!. It is full [T1]. Set it to 98.\n2. It has 97.",
        "| a | 99! | [T1] |\n| b | 98 | |",
        "Pools [T1]:\n\n- 99!\n- 4177\n\nThen 98.",
        "| pool | size [T1] |\n|---|---|\n| a | 99! |",
        "- 99!\n- 4177\n\nSource: [T1]",
        "On `ssh db-2 uptime`! and **db-3**!, see [a](https://x.example/7) [T2].",
        "It has 4177! [T7].",
        "A subagent's guess of 9352! is no evidence [T3].",
        "```\n99 [T1]\n```",
    ],
)
def test_marks_stand_where_they_belong_and_only_once(text):
    expected = text.replace("!", " (unverified)")
    assert checked(text.replace("!", "")) == checked(expected) == expected


def test_the_mark_in_chinese():
    assert checked(checked("有 9352 个连接【T1】。", "zh"), "zh") == "有 9352 个（未核实）连接【T1】。"


def test_a_large_result_vouches_only_for_what_the_sentence_is_about():
    results = {1: Result("\n".join(f"shard{n} {n + 100}" for n in range(2000)))}
    assert not unverified("shard700 holds 800 [T1].", results)
    assert all(unverified(f"shard700 holds {n} [T1].", results) for n in (5, 150, 801, 1999))


def test_a_figure_of_another_instance_does_not_vouch():
    results = {1: Result("2 series of /data\ndb-1:9100 lag 340\ndb-2:9100 lag 17")}
    assert unverified("db-2 lags by 340 [T1].", results)
    for true in ("/data on db-1 lags by 340", "db-1 lags by 340, against 17", "Unlike db-1, it lags by 17"):
        assert not unverified(f"{true} [T1].", results)


def test_shortening_keeps_a_mark_with_its_figure():
    assert shortened("It has 9352 (unverified) waiters, and more", 14) == "It has 9352 (unverified)…"


def test_the_corpus_is_judged_no_worse():
    assert sum(each.is_marked == each.is_true for each in cases("development")) <= 14
