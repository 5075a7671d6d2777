"""A display filter that finds one flow in a capture."""

from ipaddress import ip_address

_WITH_PORTS = ("tcp", "udp", "sctp")


def display_filter(hosts: list[str | None], protocol: str | None, ports: list[str | None]) -> str:
    """Built from parsed addresses and numbers alone, so no text of a flow can reach the filter.

    >>> display_filter(["10.0.0.2", "10.0.0.1"], "udp", [None, "53"])
    'ip.addr == 10.0.0.2 && ip.addr == 10.0.0.1 && udp.port == 53'
    >>> display_filter(["10.0.0.2 || tcp", "10.0.0.1"], "tcp", ["1", "2"])
    ''
    """
    try:
        # By way of its bytes, since an IPv6 address may end in a zone of any text.
        addresses = [ip_address(ip_address(host or "").packed) for host in hosts]
    except ValueError:
        return ""
    if protocol == "arp":
        return " && ".join(
            f"arp.{side}.proto_ipv4 == {address}"
            for side, address in zip(("src", "dst"), addresses, strict=True)
        )
    terms = [f"{'ip' if each.version == 4 else 'ipv6'}.addr == {each}" for each in addresses]
    if protocol in _WITH_PORTS:
        numbers = [int(port) for port in ports if port and port.isdecimal()]
        terms += [f"{protocol}.port == {port}" for port in numbers if port < 65_536] or [protocol]
    elif protocol == "icmp":
        terms.append("icmp" if addresses[0].version == 4 else "icmpv6")
    return " && ".join(terms)
