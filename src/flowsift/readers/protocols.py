"""IP protocols, ICMP and TCP outcomes in the words of the flow schema, which are Zeek's."""

import polars as pl

PROTOCOL_NAMES = {
    1: "icmp",
    2: "igmp",
    4: "ipip",
    6: "tcp",
    17: "udp",
    41: "ipv6",
    46: "rsvp",
    47: "gre",
    50: "esp",
    51: "ah",
    58: "icmp",
    88: "eigrp",
    89: "ospf",
    103: "pim",
    112: "vrrp",
    115: "l2tp",
    132: "sctp",
    136: "udplite",
}
"""Any other protocol is written as its number."""

_SPELLINGS = {
    **{str(number): name for number, name in PROTOCOL_NAMES.items()},
    **dict.fromkeys(("ipv6-icmp", "icmp6", "icmpv6", "ipv6-i"), "icmp"),
    **dict.fromkeys(("rtp", "rtcp", "udt"), "udp"),  # Argus names what it finds inside UDP.
    **dict.fromkeys(("ipencap", "ip-in-ip", "ipnip"), "ipip"),
    "ospfigp": "ospf",
}
# ICMP's questions, each with the type that answers it.
ICMP4_PAIRS = {8: 0, 10: 9, 13: 14, 15: 16, 17: 18}
ICMP6_PAIRS = {128: 129, 130: 131, 133: 134, 135: 136, 139: 140, 144: 145}
_TCP_FLAGS = {"F": 1, "S": 2, "R": 4, "A": 16}


def protocol_names(written: pl.Series) -> pl.Series:
    """
    >>> protocol_names(pl.Series(["TCP", "17", "IPv6-ICMP", "253"])).to_list()
    ['tcp', 'udp', 'icmp', '253']
    """
    if ((written == "tcp") | (written == "udp") | (written == "icmp")).all():
        return written
    return written.str.to_lowercase().str.strip_chars_start("0").replace({**_SPELLINGS, "": "0"})


def with_icmp_ports(flows: pl.DataFrame, kind: pl.Series, code: pl.Series) -> pl.DataFrame:
    """Give ICMP flows their type as source port, and the answering type, or else the code, as
    destination port. Other protocols without ports get 0."""
    four, six = (
        pl.lit(kind).replace_strict(
            pairs | {answer: question for question, answer in pairs.items()}, default=code
        )
        for pairs in (ICMP4_PAIRS, ICMP6_PAIRS)
    )
    other = pl.when(pl.col("src_ip").str.contains(":", literal=True)).then(six).otherwise(four)
    icmp = pl.col("proto") == "icmp"
    ported = pl.col("proto").is_in(["tcp", "udp", "sctp", "udplite"])
    return flows.with_columns(
        pl.when(icmp).then(value).when(ported).then(port).otherwise(0).alias(port)
        for port, value in (("src_port", pl.lit(kind)), ("dst_port", other))
    )


def flag_bits(letters: pl.Expr) -> pl.Expr:
    """TCP flags written as letters, such as `...A.R..`, as the bits of the TCP header."""
    bits = (letters.str.contains(flag, literal=True) * bit for flag, bit in _TCP_FLAGS.items())
    return pl.sum_horizontal(bits, ignore_nulls=False).cast(pl.Int64)


def connection_state(sent: pl.Expr, returned: pl.Expr) -> pl.Expr:
    """The nearest of Zeek's states, from the TCP flags seen in each direction.

    Zeek also knows the order of the flags, so this is evidence for a person and not a feature.
    """
    fin, syn, reset = ((sent & _TCP_FLAGS[flag]) > 0 for flag in "FSR")
    fin_back, syn_back, reset_back = ((returned & _TCP_FLAGS[flag]) > 0 for flag in "FSR")
    udp, silent = pl.col("proto") == "udp", pl.col("dst_pkts") == 0
    first_that_holds = [
        (udp & silent, "S0"),
        (udp, "SF"),
        (pl.col("proto") != "tcp", "OTH"),
        (sent.is_null(), None),
        (~syn, "OTH"),
        (~syn_back & reset_back, "REJ"),
        (~syn_back & reset, "RSTOS0"),
        (~syn_back & fin, "SH"),
        (~syn_back, "S0"),
        (fin & fin_back, "SF"),
        (reset, "RSTO"),
        (reset_back, "RSTR"),
        (fin, "S2"),
        (fin_back, "S3"),
    ]
    state = pl.lit("S1")
    for holds, name in reversed(first_that_holds):
        state = pl.when(holds).then(pl.lit(name, pl.String)).otherwise(state)
    return state
