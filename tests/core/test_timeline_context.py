"""How much of a timeline the agent is told."""

from core.agent.timeline import Entry, fitted
from core.contracts.messages import Quote


def entry(kind, text, at):
    return Entry(kind, Quote(author="bob", text=text, at=at), is_new=True)


def test_a_flood_of_one_kind_crowds_out_no_other_and_what_is_left_out_is_counted():
    flood = [entry("said", f"remark {at} " + "x" * 200, at) for at in range(2, 500)]
    kept, left_out = fitted([*flood, entry("status_published", "ann published it", 1)], 4000)
    assert kept[0].text == "ann published it"
    assert kept[-1] == flood[-1].quote
    assert len(kept) + left_out == 499
    assert sum(len(each.text) for each in kept) < 4000


def test_a_long_remark_says_that_it_was_cut():
    (kept,), left_out = fitted([entry("said", "x" * 9000, 1)], 4000)
    assert kept.text.endswith("[cut: 9000 characters in all]")
    assert not left_out
