from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowsift import Learner
from flowsift.datasets.smart_home import generate
from flowsift.workspace.card.cards import Cards
from flowsift.workspace.card.ends import Ends
from flowsift.workspace.card.marks import LatestMarks
from flowsift.workspace.card.wireshark import display_filter

CONVERSATION = ["src_ip", "dst_ip", "dst_port", "proto"]


@pytest.fixture(scope="module")
def home():
    """Out of order in time, as logs are."""
    return generate(1500, seed=0).sample(fraction=1, shuffle=True, seed=0)


def cards_of(flows):
    learner = Learner(flows, "random")
    return learner, Cards(learner, LatestMarks(learner))


def test_a_card_agrees_with_plain_filters_of_the_pool(home):
    _, cards = cards_of(home)
    flows = home.with_row_index("id")
    for row in flows.gather_every(50).rows(named=True):
        card = cards.card(row["id"])
        around = card.surroundings
        together = flows.filter(**{name: row[name] for name in CONVERSATION})
        assert cards.traffic.conversation_of(row["id"]).tolist() == together["id"].to_list()
        assert around.conversation.flows == sum(around.conversation.timeline) == len(together)
        assert around.conversation.timeline[around.conversation.position]

        there = flows.filter(dst_ip=row["dst_ip"])
        assert around.destination.flows == len(there)
        assert around.destination.sources == there["src_ip"].n_unique()
        assert around.destination.other_port_count == len(
            {*there["dst_port"]} - {0, row["dst_port"]}
        )

        sent = flows.filter(src_ip=row["src_ip"]).sort("ts")
        at = sent["id"].index_of(row["id"])
        assert [each.flow.id for each in card.nearby] == sent["id"][
            max(0, at - 3) : at + 4
        ].to_list()
        close = sent.filter((pl.col("ts") - row["ts"]).abs() <= timedelta(minutes=1))
        assert around.activity.flows == len(close)
        assert around.activity.destinations == close["dst_ip"].n_unique()


def test_a_beacon_is_called_steady_and_its_size_unusual(home):
    beacon = home[[0] * 20].with_columns(
        ts=home["ts"].min() + pl.duration(seconds=30 * pl.int_range(20)),
        dst_ip=pl.lit("203.0.113.250"),
        src_bytes=pl.lit(7_000_000_000, pl.Int64),
    )
    card = cards_of(pl.concat([beacon, home]))[1].card(4)
    conversation = card.surroundings.conversation
    assert (conversation.rhythm, conversation.span) == ("steady, every 30 s", "9.5 min")
    assert card.surroundings.destination.first_seen == "2 min earlier"
    size = next(trait for trait in card.traits if trait.column == "src_bytes")
    assert (size.value, size.remark) == ("7 GB", "higher than 98% of flows")


def test_a_card_never_shows_a_label_column(home):
    flows = home.with_columns(label="secret-" + pl.col("label"))
    assert "secret" not in repr(cards_of(flows)[1].card(0))


def test_an_answer_shows_on_related_cards_at_once_and_goes_with_its_undo(home):
    learner, cards = cards_of(home)
    first, second = next(
        ids for ids in map(cards.traffic.conversation_of, range(99)) if ids[9:].size
    )[:2].tolist()
    cards.prepare([first, second])
    learner.tell([first], ["beacon"])
    card = cards.card(second)
    assert card.conversation_verdicts == card.destination_verdicts == [("beacon", 1)]
    assert [(each.flow.id, each.label) for each in card.nearest] == [(first, "beacon")]
    assert cards.card(first).conversation_verdicts == []
    learner.tell(range(len(home)), home["label"])
    there = home.with_row_index().filter(pl.col("index") != second, dst_ip=home["dst_ip"][second])
    assert dict(cards.card(second).destination_verdicts) == dict(
        there["label"].value_counts().rows()
    )
    learner.undo()
    learner.undo()
    assert cards.card(second).nearest == cards.card(second).destination_verdicts == []


def test_a_suggestion_comes_only_for_a_flow_that_is_clear_and_never_in_an_audit():
    generator = np.random.default_rng(0)
    centres = np.repeat([10.0, 1000.0, 100.0], [100, 100, 1])
    learner, cards = cards_of(
        pl.DataFrame({name: centres * generator.uniform(1, 1.05, 201) for name in "xyz"})
    )
    learner.tell([0, 100], ["benign", "flood"])
    cards.study()
    assert cards.card(50).suggestion is None
    learner.tell([*range(15), *range(100, 115)], ["benign"] * 15 + ["flood"] * 15)
    cards.study()
    assert [cards.card(flow).suggestion for flow in (50, 150, 200)] == ["benign", "flood", None]
    blind = cards.card(50, reason="doubt", blind=True)
    assert (blind.suggestion, blind.reason, blind.nearest) == (None, None, None)


def test_a_table_without_addresses_shows_its_oddest_value_first_and_once():
    generator = np.random.default_rng(0)
    flows = pl.DataFrame({f"f{at}": generator.normal(size=400) for at in range(20)})
    flows[0, "f7"] = 50.0
    card = cards_of(flows.with_columns(echo=2 * pl.col("f7")))[1].card(0)
    assert (card.surroundings, card.wireshark, card.nearby) == (None, "", [])
    assert card.traits[0].column == "f7"
    assert len(card.traits) == 10
    assert "echo" not in [trait.column for trait in card.traits]


def test_missing_cells_and_times_still_give_a_card(home):
    holed = home.drop("label").select(pl.when(pl.int_range(pl.len()) % 7 > 0).then(pl.all()))
    _, cards = cards_of(holed)
    assert (cards.card(0).nearby, cards.card(0).wireshark) == ([], "")
    assert all(abs(each.relation) < 86_400 for each in cards.card(1).nearby)


@pytest.mark.parametrize(
    "names",
    [
        ("IPV4_SRC_ADDR", "L4_SRC_PORT", "IPV4_DST_ADDR", "L4_DST_PORT", "PROTOCOL"),
        ("Source IP", "Source Port", "Destination IP", "Destination Port", "Protocol"),
        ("saddr", "sport", "daddr", "dport", "proto"),
    ],
)
def test_other_tables_names_for_the_two_ends_are_understood(names):
    cells = ["10.0.0.1", 40000, "10.0.0.2", 80, 6]
    flows = pl.DataFrame({"bytes": [1, 2]} | dict(zip(names[::-1], cells[::-1], strict=True)))
    learner, cards = cards_of(flows)
    assert Ends.of(learner.pool.columns) == (*names, None)
    assert cards.card(0).wireshark == (
        "ip.addr == 10.0.0.1 && ip.addr == 10.0.0.2 && tcp.port == 40000 && tcp.port == 80"
    )


@given(st.text(), st.sampled_from(["", "10.0.0.1", "fe80::1%"]))
def test_no_text_of_a_flow_reaches_the_wireshark_filter(text, start):
    text = f'" || evil{text}'
    for protocol in ("tcp", "arp", text):
        assert "evil" not in display_filter([start + text, "::1"], protocol, [text, "80"])
        assert "evil" not in display_filter(["::2", "::1"], protocol, [text, "80"])
