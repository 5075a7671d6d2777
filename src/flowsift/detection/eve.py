"""Incidents as records: in the shape of Suricata's EVE alerts, or flat for a table."""

import zlib
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import polars as pl

from flowsift.detection.community_id import answering_type, community_id
from flowsift.detection.drift import Drifted
from flowsift.detection.incident import Incident, Kind

Record = dict[str, Any]

_FIRST_ID = 1_900_000  # Suricata leaves 1,000,000 to 1,999,999 to local rules
_DRIFT_ID = _FIRST_ID + 4
# Signature id, category and severity, of which 1 is the highest. The categories are Suricata's.
_SIGNATURES = {
    Kind.ATTACK: (_FIRST_ID + 100, "Misc Attack", 1),
    Kind.UNKNOWN: (_FIRST_ID + 1, "Unknown Traffic", 2),
    Kind.SUSPICIOUS: (_FIRST_ID + 2, "Potentially Bad Traffic", 3),
    Kind.NEW_DEVICE: (_FIRST_ID + 3, "Misc activity", 3),
}
_COUNTERS = {
    "src_pkts": "pkts_toserver",
    "dst_pkts": "pkts_toclient",
    "src_bytes": "bytes_toserver",
    "dst_bytes": "bytes_toclient",
}
_TABLE: dict[str, Any] = {
    "id": pl.Int64,
    **dict.fromkeys(("kind", "family", "source", "target", "port"), pl.String),
    **dict.fromkeys(("start", "end"), pl.Datetime("us", "UTC")),
    "flows": pl.Int64,
    "score": pl.Float64,
    "reasons": pl.String,
    **dict.fromkeys(("first_row", "last_row"), pl.Int64),
    **dict.fromkeys(("src_ip", "dst_ip", "proto", "community_id"), pl.String),
}


def alert_record(incident: Incident) -> Record:
    """Addresses, ports and Community ID are one flow's. Counters are those of all flows."""
    flow = incident.example
    number, category, severity = _SIGNATURES[incident.kind]
    if incident.kind == Kind.ATTACK:
        number += zlib.crc32(incident.family.encode()) % 99_900
    window = {"start": _time(incident.start), "end": _time(incident.end)}
    # A SIEM searches the last few minutes, so what is still going on gets its latest time.
    moment = (incident.start if incident.closed else incident.end) or datetime.now(UTC)
    alert = _alert(number, incident.family, category, severity)
    return _present(
        timestamp=_time(moment),
        flow_id=incident.id,
        event_type="alert",
        src_ip=flow["src_ip"],
        dest_ip=flow["dst_ip"],
        **_transport(flow),
        community_id=_community_id(flow),
        alert=alert | {"metadata": {"reasons": incident.reasons}},
        app_proto=flow["service"],
        flow=_present(**{_COUNTERS[key]: n for key, n in incident.totals.items()}, **window),
        incident=_present(
            id=incident.id,
            status="closed" if incident.closed else "open",
            kind=incident.kind,
            family=incident.family,
            likeliest_class=flow["label"],
            count=incident.flows,
            score=incident.score,
            **window,
            source_count=incident.sources.total or None,
            sources=incident.sources.listed,
            target_count=incident.targets.total or None,
            targets=incident.targets.listed,
            port_count=incident.ports.total or None,
            ports=incident.ports.listed,
            first_row=incident.first_row,
            last_row=incident.last_row,
        ),
    )


def drift_record(drifted: Drifted) -> Record:
    alert = _alert(_DRIFT_ID, "traffic has drifted, time to relabel", "Misc activity", 3)
    return {
        "timestamp": _time(datetime.now(UTC)),
        "event_type": "alert",
        "alert": alert | {"metadata": {"reasons": [str(drifted)]}},
    }


def incident_table(incidents: Iterable[Incident]) -> pl.DataFrame:
    """One row for each incident. The last four columns are those of one of its flows."""

    def row(incident: Incident) -> list[Any]:
        own = incident.example | {
            "reasons": "; ".join(incident.reasons),
            "community_id": _community_id(incident.example),
        }
        cells = (own[name] if name in own else getattr(incident, name) for name in _TABLE)
        return [(str(cell) or None) if isinstance(cell, str) else cell for cell in cells]

    return pl.DataFrame(list(map(row, incidents)), _TABLE, orient="row")


def _alert(number: int, title: str, category: str, severity: int) -> Record:
    return {
        "action": "allowed",
        "gid": 1,
        "signature_id": number,
        "rev": 1,
        "signature": f"flowsift: {title}",
        "category": category,
        "severity": severity,
    }


def _transport(flow: Record) -> Record:
    if flow["proto"] != "icmp":
        proto = flow["proto"] and flow["proto"].upper()
        return {"src_port": flow["src_port"], "dest_port": flow["dst_port"], "proto": proto}
    version, icmp_type = 6 if ":" in (flow["src_ip"] or "") else 4, flow["src_port"]
    # A request or reply has the answering type in place of its code, which is 0.
    paired = icmp_type is not None and answering_type(icmp_type, version=version) is not None
    return {
        "proto": "ICMP" if version == 4 else "IPv6-ICMP",
        "icmp_type": icmp_type,
        "icmp_code": 0 if paired else flow["dst_port"],
    }


def _community_id(flow: Record) -> str | None:
    names = [flow[name] for name in ("proto", "src_ip", "dst_ip")]
    if None in names:
        return None
    return community_id(names[0], names[1], names[2], flow["src_port"], flow["dst_port"])


def _time(moment: datetime | None) -> str | None:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%f%z") if moment else None


def _present(**fields: Any) -> Record:
    """EVE leaves out what it does not know."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}
