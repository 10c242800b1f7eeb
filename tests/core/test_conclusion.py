import pytest

from core.features.incidents.conclusion import conclusion_in


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Impact: 5% fail [T1].\nLikely cause: the pool [T2].\nNext: revert.", "the pool [T2]."),
        ("- **Root cause:** the pool [T1-T2]", "the pool [T1-T2]"),
        ("**Likely cause**: **db** is full [T1]", "**db** is full [T1]"),
        ("### Cause\n\nThe pool [T1].", "The pool [T1]."),
        ("The likeliest cause is the pool [T1].", "the pool [T1]."),
        ("影响：下单失败 [T1]\n**可能原因**：连接池已满【T2】", "连接池已满【T2】"),
        ("根因是连接池已满 [T1]", "连接池已满 [T1]"),
        ("Likely cause: a guess.\nErrors rose [T1].", ""),
        ("Likely cause: the pool [T3].", ""),
        ("Likely cause: 93 (unverified) waiters [T1].", ""),
        ("The cause is not the pool [T1].", ""),
        ("原因是否在连接池还不清楚 [T1]", ""),
        ("```\nCause: in a log [T1]\n```", ""),
        ("Errors are back to normal [T1].", ""),
    ],
)
def test_only_a_checked_line_that_names_the_cause_is_taken(text, expected):
    assert conclusion_in(text, results=2) == expected


def test_a_first_diagnosis_needs_no_label():
    text = "The pool is full [T1].\n\nIt has 93 (unverified) waiters [T1].\n\nShall I restart it?"
    assert conclusion_in(text, results=1, unlabelled=True) == "The pool is full [T1]."
