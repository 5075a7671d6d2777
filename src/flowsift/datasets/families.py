"""How the classes of public datasets group into families."""


def _by_class(**members: str) -> dict[str, str]:
    return {name: family for family, names in members.items() for name in names.split()}


RT_IOT2022 = _by_class(
    Benign="MQTT_Publish Thing_Speak Wipro_bulb",
    BruteForce="Metasploit_Brute_Force_SSH",
    DoS="DDOS_Slowloris DOS_SYN_Hping",
    Recon="NMAP_FIN_SCAN NMAP_OS_DETECTION NMAP_TCP_scan NMAP_UDP_SCAN NMAP_XMAS_TREE_SCAN",
    Spoofing="ARP_poisioning",
)

# The literature disagrees on httptunnel, snmpgetattack and worm.
NSL_KDD = _by_class(
    normal="normal",
    DoS="apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    Probe="ipsweep mscan nmap portsweep saint satan",
    R2L="""ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy
        warezclient warezmaster worm xlock xsnoop""",
    U2R="buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
)

N_BAIOT = _by_class(
    benign="benign",
    gafgyt="gafgyt.combo gafgyt.junk gafgyt.scan gafgyt.tcp gafgyt.udp",
    mirai="mirai.ack mirai.scan mirai.syn mirai.udp mirai.udpplain",
)

CICIOT2023 = _by_class(
    Benign="Benign BenignTraffic",
    BruteForce="DictionaryBruteForce",
    DDoS="""DDoS-ACK_Fragmentation DDoS-HTTP_Flood DDoS-ICMP_Flood DDoS-ICMP_Fragmentation
        DDoS-PSHACK_Flood DDoS-RSTFINFlood DDoS-SYN_Flood DDoS-SlowLoris DDoS-SynonymousIP_Flood
        DDoS-TCP_Flood DDoS-UDP_Flood DDoS-UDP_Fragmentation""",
    DoS="DoS-HTTP_Flood DoS-SYN_Flood DoS-TCP_Flood DoS-UDP_Flood",
    Mirai="Mirai-greeth_flood Mirai-greip_flood Mirai-udpplain",
    Recon="Recon-HostDiscovery Recon-OSScan Recon-PingSweep Recon-PortScan VulnerabilityScan",
    Spoofing="DNS_Spoofing MITM-ArpSpoofing",
    Web="Backdoor_Malware BrowserHijacking CommandInjection SqlInjection Uploading_Attack XSS",
)

CICIOMT2024 = _by_class(
    Benign="Benign",
    DDoS="TCP_IP-DDoS-ICMP TCP_IP-DDoS-SYN TCP_IP-DDoS-TCP TCP_IP-DDoS-UDP",
    DoS="TCP_IP-DoS-ICMP TCP_IP-DoS-SYN TCP_IP-DoS-TCP TCP_IP-DoS-UDP",
    MQTT="""MQTT-DDoS-Connect_Flood MQTT-DDoS-Publish_Flood MQTT-DoS-Connect_Flood
        MQTT-DoS-Publish_Flood MQTT-Malformed_Data""",
    Recon="Recon-OS_Scan Recon-Ping_Sweep Recon-Port_Scan Recon-VulScan",
    Spoofing="ARP_Spoofing",
)
