"""How a capture starts."""

# Byte order, ticks in a microsecond, and the size of a record's header.
PCAP_MAGICS = {
    magic.to_bytes(4, "big" if order == ">" else "little"): (order, ticks, record_header)
    for magic, ticks, record_header in (
        (0xA1B2C3D4, 1, 16),
        (0xA1B23C4D, 1000, 16),
        (0xA1B2CD34, 1, 24),  # "modified" pcap, which some home routers write
    )
    for order in "<>"
}
SECTION = b"\n\r\r\n"
PCAPNG_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}


def is_capture(head: bytes) -> bool:
    """Whether a file that starts with these 12 bytes or more is pcap or pcapng."""
    if head[:4] in PCAP_MAGICS:
        return head[4:6] in (b"\0\2", b"\2\0")  # the major version
    return head[:4] == SECTION and head[8:12] in PCAPNG_ORDERS
