"""Packets and capture files for tests, built byte by byte."""

import struct
from ipaddress import ip_address

START = 1_700_000_000
CLIENT, SERVER = "192.168.1.5", "198.51.100.7"
CLIENT6, SERVER6 = "2001:db8::5", "2001:db8:0:1::7"
MACS = bytes(range(2, 14))
SNAP = bytes.fromhex("aaaa03000000")


def ip(proto, body, source=CLIENT, destination=SERVER, *, fragment=None, extensions=()):
    """`fragment` is (number, offset, more to come); `extensions` are IPv6 header types."""
    addresses = ip_address(source).packed + ip_address(destination).packed
    number, offset, more = fragment or (0, 0, False)
    if len(addresses) == 8:
        fields = 0x45, 0, 20 + len(body), number, offset // 8 | more << 13, 64, proto, 0
        return struct.pack(">BBHHHBBH", *fields) + addresses + body
    if fragment:
        body, proto = struct.pack(">BxHI", proto, offset | more, number) + body, 44
    for kind in reversed(extensions):
        body, proto = bytes([proto, 2 if kind == 51 else 1]) + bytes(14) + body, kind
    return struct.pack(">IHBB", 6 << 28, len(body), proto, 64) + addresses + body


def udp_body(size, ports=(40000, 5683)):
    return struct.pack(">HHHH", *ports, size + 8, 0) + bytes(size)


def udp(size=10, ports=(40000, 5683), hosts=(CLIENT, SERVER), *, back=False, **options):
    step = -1 if back else 1
    return ip(17, udp_body(size, ports[::step]), *hosts[::step], **options)


def tcp(letters, ports=(40000, 9000), hosts=(CLIENT, SERVER), *, opening=1000):
    """Flags from F, S, R and A, with D for ten bytes of data. Lower case is from the server."""
    step = -1 if letters.islower() else 1
    flags = sum({"F": 1, "S": 2, "R": 4, "A": 16, "D": 0}[flag] for flag in letters.upper())
    numbers = (opening + ("S" not in letters), 5000)[::step]
    header = struct.pack(">HHIIBBHI", *ports[::step], *numbers, 0x50, flags, 512, 0)
    return ip(6, header + bytes(10 * ("D" in letters.upper())), *hosts[::step])


def icmp(kind, code=0, hosts=(CLIENT, SERVER)):
    return ip(58 if ":" in hosts[0] else 1, bytes([kind, code]) + bytes(6), *hosts)


def arp(operation, sender, target):
    ends = (MACS[:6] + ip_address(address).packed for address in (sender, target))
    return MACS + struct.pack(">HHHBBH", 0x0806, 1, 0x0800, 6, 4, operation) + b"".join(ends)


def typed(packet):
    return (b"\x86\xdd" if packet[0] >> 4 == 6 else b"\x08\x00") + packet


def ethernet(packet, between=""):
    return MACS + bytes.fromhex(between) + typed(packet)


def ppp(packet):
    return (b"\x00\x57" if packet[0] >> 4 == 6 else b"\x00\x21") + packet


def wifi(packet, control="0801", extra=0):
    return bytes.fromhex(control) + bytes(22 + extra) + SNAP + typed(packet)


_RADIOTAP = bytes.fromhex("00000c0004000000 02000000")
_PPPOE = bytes.fromhex("110000010040")

# Each way to carry an IP packet: the link type, and what wraps the packet.
LINKS = {
    "ethernet": (1, ethernet),
    "padded ethernet": (1, lambda p: ethernet(p) + bytes(20)),
    "stacked vlans": (1, lambda p: ethernet(p, "88a80001 91000002 81000003")),
    "vn-tag": (1, lambda p: ethernet(p, "892600000000 81000003")),
    "mpls": (1, lambda p: MACS + bytes.fromhex("8847 00001040 00002140") + p),
    "pseudowire": (1, lambda p: MACS + bytes.fromhex("8847 00002140 00000000") + ethernet(p)),
    "pppoe in a vlan": (1, lambda p: MACS + bytes.fromhex("81000007 8864") + _PPPOE + ppp(p)),
    "snap": (1, lambda p: MACS + b"\x00\x80" + SNAP + typed(p)),
    "bare pppoe": (51, lambda p: _PPPOE + ppp(p)),
    "ppp": (9, lambda p: b"\xff\x03" + ppp(p)),
    "compressed ppp": (9, lambda p: ppp(p)[1:]),
    "cooked v1": (113, lambda p: bytes(14) + typed(p)),
    "cooked v2": (276, lambda p: typed(p)[:2] + bytes(18) + p),
    "raw": (101, lambda p: p),
    "loopback": (0, lambda p: b"\x02\0\0\0" + p),
    "openbsd loopback": (108, lambda p: b"\0\0\0\x02" + p),
    "wifi": (105, wifi),
    "radiotap": (127, lambda p: _RADIOTAP + wifi(p, "8801", 2)),
    "padded radiotap": (127, lambda p: _RADIOTAP + wifi(p, "8801", 4)),
    "radiotap between access points": (127, lambda p: _RADIOTAP + wifi(p, "8883", 12)),
}


def spaced(frames, gap=0.125):
    return [(number * gap, frame) for number, frame in enumerate(frames)]


def pcap(timed, link=101, *, order="<", magic=0xA1B2C3D4, snap=65535):
    """`timed` holds (seconds after START, frame)."""
    ticks = 10**9 if magic == 0xA1B23C4D else 10**6
    parts = [struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, snap, link)]
    for seconds, frame in timed:
        time = divmod(START * ticks + round(seconds * ticks), ticks)
        parts.append(struct.pack(order + "IIII", *time, len(frame[:snap]), len(frame)))
        parts.append(bytes(8 * (magic == 0xA1B2CD34)) + frame[:snap])
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=101, order="<", resolution=6, offset=0):
    options = struct.pack(
        order + "HH5s3xHHB3xHHq4x", 2, 5, b"wlan0", 9, 1, resolution, 14, 8, offset
    )
    return block(1, struct.pack(order + "HxxI", link, 0) + options, order)


def packet_block(ticks, frame, number=0, order="<"):
    fields = number, ticks >> 32, ticks & 0xFFFFFFFF, len(frame), len(frame)
    return block(6, struct.pack(order + "5I", *fields) + frame, order)


def pcapng(timed, link=101, *, order="<", resolution=6, offset=0):
    ticks = (2 if resolution & 128 else 10) ** (resolution & 127)
    packets = (
        packet_block((START - offset) * ticks + round(seconds * ticks), frame, 0, order)
        for seconds, frame in timed
    )
    return section(order) + interface(link, order, resolution, offset) + b"".join(packets)


def fragments(size, hosts=(CLIENT, SERVER), number=7):
    body = udp_body(size)
    return [
        ip(17, body[at : at + 400], *hosts, fragment=(number, at, at + 400 < len(body)))
        for at in range(0, len(body), 400)
    ]


def assortment():
    """IP packets of every kind."""
    six = CLIENT6, SERVER6
    return [
        *(tcp(letters) for letters in ("S", "sa", "A", "AD", "ad", "FA", "fa", "A")),
        *(tcp(letters, hosts=six) for letters in ("sa", "S", "R")),
        *(udp(), udp(back=True), udp(hosts=six, extensions=(0, 43, 51, 60))),
        *(icmp(8), icmp(3, 3), icmp(128, hosts=six), ip(47, bytes(8))),
        *fragments(500),
        *fragments(500, six)[::-1],
    ]
