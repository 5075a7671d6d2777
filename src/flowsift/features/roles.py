"""What each column is, and whether a detector may learn from it.

A column that says which row this is, where it was seen or when, predicts the label of a
recorded dataset very well and that of tomorrow's traffic not at all.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from flowsift.datasets import recognise
from flowsift.errors import InputError
from flowsift.features import context
from flowsift.features.frames import find_column, is_opaque, is_text
from flowsift.readers.cells import MISSING, parse_numbers
from flowsift.schema import CONTEXT_PREFIX, SHARED_FEATURES, Role, is_sensor_table

FEATURE_ROLES = (Role.NUMBER, Role.CATEGORY, Role.PORT)
REASONS = {
    Role.IDENTIFIER: "an identifier: it names the row, and says nothing of the traffic",
    Role.ADDRESS: "an address: the detector would learn hosts, not behaviour",
    Role.TIME: "a timestamp: the detector would learn when, not what",
    Role.LABEL: "a label: it gives the answer away",
}
NOT_SHARED = "not every sensor has it, so the detector would not run on the others"
NOT_ALIKE = "sensors give it different values for the same traffic"
# Fewer rows than this can be distinct, or in order, by chance.
TELLING_ROWS = 20
SAMPLE_ROWS = 20_000

# Names are matched as lower-case words joined by underscores.
_SOURCE = r"(s|src|source|orig|client|sender|local)"
_DESTINATION = r"(d|dst|dest|destination|resp|server|target|remote)"
_END = f"({_SOURCE}|{_DESTINATION})"
SOURCE_PORT = re.compile(rf"(\w+_)?{_SOURCE}_?(transport_)?port(_\w+)?|id_orig_p|sp|spt|port_src")
PORT = re.compile(rf"(\w+_)?{_DESTINATION}_?(transport_)?port|id_resp_p|dp|dpt|dsport|port(_dst)?")
PROTOCOL = re.compile(r"(ip_|l4_)?proto(col)?(_type)?|pr")
NAMED = {
    Role.LABEL: re.compile(
        r"(\w+_)?(labels?|class)(_(name|id|code|num|\d+|encoded|binary|multi|multiclass))?"
        r"|detailedlabel|(sub_?)?(category|cat)|family|target|y|answer|verdict|(ground_)?truth"
        r"|(is_)?(attack|malicious|anomaly|benign|threat|intrusion|malware)"
        r"(_(cat|category|type|name|family|subtype|flag))?"
    ),
    Role.IDENTIFIER: re.compile(
        r"|unnamed(_\d+)?|(row_?)?(index|idx|no|num|nr)|row(_?(id|number))?|level_0|seq"
        r"|(\w+_)?(id|uid|uuid|guid)|flowid|srcid|tunnel_parents|index_level_\d+"
    ),
    Role.ADDRESS: re.compile(
        rf"(ipv[46]_|ip_)?{_END}_?(ip|mac|addr|address|oui)(_addr(ess)?)?(_int|_num)?"
        rf"|id_(orig|resp)_h|(ip|mac)(_addr(ess)?)?|(ip|mac|eth)_{_END}"
    ),
    Role.TIME: re.compile(
        r"ts|te|date|time|date_?time|(\w+_)?time_?stamp|(s|l|start_?|end_?|last_?)time"
        r"|(first|last)_?seen|flow_(start|end)(_\w+)?|frame_time(_epoch|_relative)?"
    ),
}
WRITTEN_AS = {
    Role.ADDRESS: (
        r"^((\d{1,3}\.){3}\d{1,3}([:/.]\d+)?|([0-9a-f]{2}[:-]){5}[0-9a-f]{2}"
        r"|[0-9a-f:.]*::[0-9a-f:.]*|([0-9a-f]{1,4}:){7}[0-9a-f]{1,4})$"
    ),
    Role.TIME: (
        r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})([ t_]|$)|^\d\d?:\d\d:\d\d"
        r"|^(\w{3},? )?(\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} +\d\d?,? \d{2,4})"
    ),
}


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    used: bool
    reason: str = ""  # why it is left out


def words(name: str) -> str:
    """A column's name in the form that the patterns above match.

    >>> words("SrcAddr"), words(" Flow ID"), words("id.orig_p")
    ('src_addr', 'flow_id', 'id_orig_p')
    """
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def assign_roles(
    sample: pl.DataFrame, overrides: Mapping[str, str] | None = None
) -> tuple[Column, ...]:
    """Give each column a role, from its name, its values and any known dataset's description.

    `overrides` maps a column to a role, to "use" or to "ignore".
    """
    dataset = recognise(sample.columns)
    judge = _judge_sensors if is_sensor_table(sample.columns) else _judge
    columns = {cells.name: judge(cells) for cells in sample.iter_columns()}
    if dataset:
        for label in dataset.labels:
            if name := find_column(sample.columns, label):
                columns[name] = _with_role(name, Role.LABEL)
        for leak, reason in dataset.leaks.items():
            if (name := find_column(sample.columns, leak)) is not None:
                why = f"a known leak of {dataset.title}: {reason}"
                columns[name] = replace(columns[name], used=False, reason=why)
    for wanted, choice in (overrides or {}).items():
        if (name := find_column(sample.columns, wanted)) is None:
            raise InputError(f"There is no column {wanted!r}. The columns are {sample.columns}.")
        columns[name] = _override(columns[name], choice, sample[name])
    if not any(column.used for column in columns.values()):
        left_out = "".join(f"\n  {c.name}: {c.reason}" for c in columns.values())
        raise InputError(f"No column describes the traffic, so nothing can be learnt.{left_out}")
    return tuple(columns.values())


def conversation_key(columns: Iterable[Column]) -> list[str]:
    """The columns on which one conversation's flows agree, or none if there are no addresses."""
    columns = list(columns)
    if is_sensor_table(column.name for column in columns):
        return ["src_ip", "dst_ip", "dst_port", "proto"]
    addresses, service = [], []
    for column in columns:
        spelling = words(column.name)
        if column.role == Role.ADDRESS:
            addresses.append(column.name)
        elif PORT.fullmatch(spelling) or PROTOCOL.fullmatch(spelling):
            service.append(column.name)
    return addresses + service if len(addresses) > 1 else []


def _with_role(name: str, role: Role) -> Column:
    return Column(name, role, role in FEATURE_ROLES, REASONS.get(role, ""))


def _override(column: Column, choice: str, cells: pl.Series) -> Column:
    if choice == "ignore":
        return replace(column, used=False, reason="left out at your request")
    if choice == "use":
        if column.role in FEATURE_ROLES:
            return _with_role(column.name, column.role)
        text = is_text(cells) and parse_numbers(cells.cast(pl.String))[1].any()
        return _with_role(column.name, Role.CATEGORY if text else Role.NUMBER)
    if choice not in list(Role):
        raise InputError(f"{choice!r} is no role. Choose from: {', '.join(Role)}, use, ignore.")
    return _with_role(column.name, Role(choice))


def _judge_sensors(cells: pl.Series) -> Column:
    """In the flow schema, the features are what every sensor measures alike."""
    name = cells.name
    if name in SHARED_FEATURES or name in context.DEFAULT_FEATURES:
        roles = {"dst_port": Role.PORT, "proto": Role.CATEGORY}
        return _with_role(name, roles.get(name, Role.NUMBER))
    if name.startswith(CONTEXT_PREFIX):
        return Column(name, Role.NUMBER, False, context.NOT_DEFAULT)
    if name in ("src_ip", "dst_ip"):
        return _with_role(name, Role.ADDRESS)
    if name in ("dst_name", "dns_query"):
        return Column(name, Role.CATEGORY, False, "a name: evidence for you, easily changed")
    if name == "alerted":  # Suricata's own verdict
        return Column(name, Role.NUMBER, False, REASONS[Role.LABEL])
    if name in ("service", "state"):
        return Column(name, Role.CATEGORY, False, NOT_ALIKE)
    column = _judge(cells)
    return replace(column, used=False, reason=NOT_SHARED) if column.used else column


def _judge(cells: pl.Series) -> Column:
    name, spelling = cells.name, words(cells.name)
    if SOURCE_PORT.fullmatch(spelling) and not _is_statistic(spelling):
        return Column(name, Role.PORT, False, "a source port: the client picks it at random")
    if PORT.fullmatch(spelling) and not _is_statistic(spelling):
        return _with_role(name, Role.PORT)
    for role, pattern in NAMED.items():
        if pattern.fullmatch(spelling):
            return _with_role(name, role)
    if cells.dtype in (pl.Date, pl.Datetime, pl.Time):
        return _with_role(name, Role.TIME)
    if is_opaque(cells):
        return Column(name, Role.CATEGORY, False, "its cells hold neither numbers nor text")
    if cells.null_count() == len(cells):
        return Column(name, Role.NUMBER, False, "it is empty")
    if PROTOCOL.fullmatch(spelling) and cells.dtype.is_integer():
        return _with_role(name, Role.CATEGORY)
    if is_text(cells):
        return _judge_text(cells.drop_nulls())
    return _judge_numbers(cells.drop_nulls())


def _is_statistic(spelling: str) -> bool:
    """Whether a name such as `same_src_port_rate` is a figure about ports, not a port."""
    return bool(
        re.search(r"(^|_)(ct|count|rate|ratio|same|distinct|unique|n|entropy)(_|$)", spelling)
    )


def _judge_text(cells: pl.Series) -> Column:
    name = cells.name
    text = _spread(cells).cast(pl.String).str.strip_chars().str.to_lowercase()
    text = text.filter(~text.is_in(MISSING))
    if text.is_empty():
        return _with_role(name, Role.CATEGORY)
    numbers, bad = parse_numbers(text)
    # A few stray cells make an error when they are encoded, not a column of categories.
    if bad.sum() <= 0.01 * len(text) and (not bad.any() or numbers.n_unique() > TELLING_ROWS):
        return _judge_numbers(numbers.drop_nulls())
    for role, pattern in WRITTEN_AS.items():
        if text.str.contains(pattern).sum() > len(text) / 2:
            return _with_role(name, role)
    if len(text) >= TELLING_ROWS and text.n_unique() > 0.9 * len(text):
        return _with_role(name, Role.IDENTIFIER)
    return _with_role(name, Role.CATEGORY)


def _judge_numbers(cells: pl.Series) -> Column:
    if cells.dtype.is_numeric():
        values = _spread(cells).cast(pl.Float64)
        values = values.filter(values.is_finite())
        # Seconds since 1970, or thousandths of them and finer, between the years 2001 and 2049.
        for unit in (1, 1e3, 1e6, 1e9):
            if len(values) and values.is_between(1e9 * unit, 2.5e9 * unit).all():
                return _with_role(cells.name, Role.TIME)
        if len(values) >= TELLING_ROWS and (values == values.floor()).all() and _counts(cells):
            return Column(cells.name, Role.IDENTIFIER, False, "a row counter")
    return _with_role(cells.name, Role.NUMBER)


def _counts(cells: pl.Series) -> bool:
    """Whether whole numbers count rows: in order, or shuffled and perhaps thinned by a split."""
    values = cells.head(SAMPLE_ROWS).cast(pl.Float64)
    steps = values.diff().drop_nulls()
    if (steps == 1).sum() > 0.9 * len(steps) or (steps > 0).all():
        return True
    if values.n_unique() < len(values):
        return False
    # So many draws from so narrow a range would repeat themselves, if they were measurements.
    span = values.to_numpy().max() - values.to_numpy().min()
    return bool(len(values) ** 2 > 20 * span)


def _spread(cells: pl.Series) -> pl.Series:
    return cells.gather_every(max(1, len(cells) // SAMPLE_ROWS))
