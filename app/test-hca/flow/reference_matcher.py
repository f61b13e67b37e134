# SPDX-License-Identifier: BSD-3-Clause
"""Random packets and patterns, and a matcher that knows only the manual.

A packet is a list of headers, and a pattern a list of items. Each is a kind with its fields. An
item's field is (value, mask, last), as harness.flows.item() takes it.
"""

import random

from harness.flows import LAYOUTS

CUSTOMER, SERVICE = 0x8100, 0x88a8
FRAGMENT_BITS, HAS_FRAG_EXT, OTHER_VXLAN_PORT = 0x3fff, 4, 8472
TYPES = {"ETH": 0x6558, "IPV4": 0x0800, "IPV6": 0x86dd, "MPLS": 0x8847, "DATA": 0x88b5}
PROTOCOLS = {"ICMP": 1, "IPV4": 4, "TCP": 6, "UDP": 17, "IPV6": 41, "GRE": 47, "ESP": 50,
             "ICMP6": 58, "SCTP": 132, "DATA": 253}
PORTS = {"VXLAN": 4789, "VXLAN_GPE": 4790, "GENEVE": 6081, "GTP": 2152, "MPLS": 6635}
CARGO = {"VXLAN": ["ETH"], "GTP": ["IPV4", "IPV6"], "MPLS": ["IPV4", "IPV6"],
         "VXLAN_GPE": ["ETH", "IPV4", "IPV6"], "GENEVE": ["ETH", "IPV4", "IPV6"],
         "GRE": ["ETH", "IPV4", "IPV6"]}
# The bits of each field that a pattern may mask freely, and those that may form a range.
FREE = {
    "ETH": {"dst": (-1, -1), "src": (-1, -1)},
    "VLAN": {"tci": (-1, 0xfff)},
    "IPV4": {"tos": (-1, -1), "time_to_live": (-1, -1), "proto": (-1, -1), "src": (-1, -1),
             "dst": (-1, -1)},
    "IPV6": {"vtc_flow": (0x0fffffff, 0xfffff), "hop_limits": (-1, -1), "src": (-1, -1),
             "dst": (-1, -1)},
    "TCP": {"src": (-1, -1), "dst": (-1, -1), "tcp_flags": (-1, -1), "data_off": (1, 0)},
    "UDP": {"src": (-1, -1), "dst": (-1, -1)},
    "ESP": {"spi": (-1, -1)},
    "ICMP": {"type": (-1, -1), "code": (-1, -1), "ident": (-1, -1), "seq": (-1, -1)},
    "ICMP6": {"type": (-1, -1), "code": (-1, -1)},
    "VXLAN": {"vni": (-1, -1)},
    "VXLAN_GPE": {"flags": (-1, -1), "protocol": (-1, 0), "vni": (-1, -1)},
    "GENEVE": {"flags": (0x3f80, 0x3f00), "protocol": (-1, 0), "vni": (-1, -1)},
    "GTP": {"flags": (-1, 0), "msg_type": (-1, -1), "teid": (-1, -1)},
    "GRE": {"c_rsvd0_ver": (0xb000, 0), "protocol": (-1, 0)},
    "GRE_KEY": {"key": (-1, -1)},
    "NVGRE": {"tni": (-1, -1), "flow_id": (-1, -1)},
    "MPLS": {"label_tc_s": (-1, 0xfffff0), "ttl": (-1, -1)},
}
# Members of items that are not on the wire.
FLAGS = {"has_vlan", "has_more_vlan", "extensions"}


def ones(kind, name):
    return 256 ** LAYOUTS[kind][name] - 1


class Packet:
    """Its genes are its random decisions, so that a relative can differ in only a few.

    `kinds` are those that the adapter parses, and the oddities that the packet may have.
    """

    def __init__(self, dice, kinds, genes=()):
        self.dice, self.kinds, self.genes = dice, kinds, dict(genes)
        self.headers, self.depth, self.used = [], 0, []
        self.add_ethernet()

    def relative(self):
        genes = dict(self.genes)
        for key, bits in dict(self.dice.choices(self.used, k=self.dice.choice([1, 1, 2]))).items():
            old = genes.pop(key)
            if bits:
                genes[key] = self.dice.choice([
                    old ^ 1 << self.dice.randrange(bits), old + self.dice.randint(-9, 9), 0])
        return Packet(self.dice, self.kinds, genes)

    def choose(self, name, *options):
        key = self.depth, name, options
        self.used += [(key, 0)] * 2
        return self.genes.setdefault(key, self.dice.choice(options))

    def number(self, name, bits):
        key = self.depth, name
        self.used.append((key, bits))
        fresh = self.dice.choice([0, *[self.dice.getrandbits(bits)] * 3])
        return self.genes.setdefault(key, fresh) % (1 << bits)

    def offered(self, *kinds):
        return [kind for kind in kinds if kind in self.kinds]

    def add(self, kind, place=0, **fixed):
        fields = {name: self.number((kind, place, name), 8 * LAYOUTS[kind][name])
                  for name in FREE.get(kind, ()) if name not in fixed}
        self.headers.append((kind, {**fields, **fixed}))
        return self.headers[-1][1]

    def skip(self, data):
        """Adds bytes that no item names."""
        self.headers.append(("SKIPPED", {"data": data}))

    def add_ethernet(self):
        odd = "odd tags" in self.kinds
        tags = [self.choose(("tpid", place), CUSTOMER, *[SERVICE] * odd)
                for place in range(self.choose("tags", 0, 0, 1, 1 + odd))]
        cargo = self.choose("network", *["IPV4", "IPV6"] * 5, "DATA",
                            *self.offered("MPLS") * (self.depth == 0))
        types = [*tags, TYPES[cargo]]
        self.add("ETH", type=types[0], has_vlan=int(bool(tags)))
        for place, behind in enumerate(types[1:]):
            self.add("VLAN", place, type=behind, has_more_vlan=int(place + 1 < len(tags)))
        if cargo == "MPLS":
            self.add("MPLS")
        elif cargo != "DATA":
            self.add_ip(cargo)

    def add_ip(self, kind):
        tunnels = [] if self.depth else ["UDP"] * 9 + ["GRE"] * 4 + self.offered("IPV4", "IPV6")
        cargo = self.choose("transport", "TCP", "TCP", "UDP", "SCTP", "ESP", "DATA",
                            *["ICMP" if kind == "IPV4" else "ICMP6"] * 2, *tunnels)
        protocol = PROTOCOLS[cargo]
        fragment = "fragments" in self.kinds and \
            self.choose("fragment", 0, 0, 0, 0, 0, 0, 0, 0x2000, 0x0005)
        if kind == "IPV4":
            words = self.choose("options", 0, 0, 1)
            self.add(kind, version_ihl=0x45 + words, proto=protocol, fragment=fragment,
                     fragment_offset=fragment | self.choose("df", 0, 0x4000))
            self.skip(b"\1" * 4 * words)
        else:
            chain = [*self.choose("extensions", (), (), (0,), (0, 60)), *[44] * bool(fragment),
                     protocol]
            self.add(kind, vtc_flow=6 << 28 | self.number("flow", 28), proto=protocol,
                     first=chain[0], fragment=fragment, extensions=HAS_FRAG_EXT * bool(fragment))
            for this, following in zip(chain, chain[1:]):
                if this == 44:
                    self.add("IPV6_FRAG_EXT", next_header=following,
                             frag_data=fragment << 3 & 0xffff | fragment >> 13)
                else:
                    self.skip(bytes([following, 0, 1, 4, 0, 0, 0, 0]))
        self.add_transport(cargo)

    def add_transport(self, kind):
        if kind in ("IPV4", "IPV6"):
            self.add_cargo(kind)
        elif kind == "GRE":
            self.add_gre()
        elif kind == "UDP" and self.depth == 0:
            self.add_udp_tunnel(self.choose("tunnel", None, *self.offered(*PORTS)))
        elif kind == "TCP":
            self.add(kind, data_off=0x50 | self.number("ns", 1))
        elif kind != "DATA":
            self.add(kind)

    def add_cargo(self, kind):
        self.depth = 1
        if kind == "ETH":
            self.add_ethernet()
        else:
            self.add_ip(kind)

    def add_labels(self):
        count = self.choose("labels", 1, 1, 1 + ("odd tags" in self.kinds))
        for place in range(count):
            self.add("MPLS", place,
                     label_tc_s=self.number(("label", place), 23) << 1 | (place == count - 1))

    def add_gre(self):
        checksum, key, sequence = (self.choose(bit, 0, int(bit == "k"), 1) for bit in "cks")
        cargo = self.choose("cargo", *CARGO["GRE"], *self.offered("MPLS"))
        self.add("GRE", c_rsvd0_ver=checksum << 15 | key << 13 | sequence << 12,
                 protocol=TYPES[cargo])
        self.skip(bytes(4 * checksum))
        if key:
            self.add("GRE_KEY")
        self.skip(bytes(4 * sequence))
        if cargo == "MPLS":
            self.add_labels()
            cargo = self.choose("cargo", *CARGO["MPLS"])
        self.add_cargo(cargo)

    def add_udp_tunnel(self, kind):
        if kind is None:
            self.add("UDP")
            return
        other = [OTHER_VXLAN_PORT] * (kind == "VXLAN" and "vxlan ports" in self.kinds)
        self.add("UDP", dst=self.choose("port", *[PORTS[kind]] * 4, *other * 2, PORTS[kind] + 16))
        cargo = self.choose("cargo", *CARGO[kind])
        if kind == "VXLAN":
            self.add(kind, flags=8)
        elif kind == "VXLAN_GPE":
            self.add(kind, flags=0x0c, protocol={"IPV4": 1, "IPV6": 2, "ETH": 3}[cargo])
        elif kind == "GENEVE":
            words = self.choose("options", 0, 2)
            self.add(kind, flags=words << 8 | self.number("oam", 1) << 7, protocol=TYPES[cargo])
            self.skip(bytes(4 * words))
        elif kind == "GTP":
            sequence = self.choose("sequence", 0, 2)
            self.add(kind, flags=0x30 | sequence, msg_type=0xff)
            self.skip(bytes(2 * sequence))
        else:
            self.add_labels()
        self.add_cargo(cargo)

    def frame(self, serial):
        """No rule looks at checksums, so they are 0."""
        data = b"\xff" * 48 + serial.to_bytes(4, "big")
        for kind, fields in reversed(self.headers):
            if kind == "SKIPPED":
                data = fields["data"] + data
                continue
            wire = {"total_length": len(data) + 20, "payload_len": len(data),
                    "dgram_len": len(data) + 8, "msg_len": len(data), **fields,
                    "proto": fields.get("first", fields.get("proto"))}
            data = b"".join(wire.get(name, 0).to_bytes(size, "big")
                            for name, size in LAYOUTS[kind].items() if name not in FLAGS) + data
        return data


def named_headers(packet):
    """What an item can name. A tunnel on a port that is not its own is only data."""
    headers = [header for header in packet.headers if header[0] != "SKIPPED"]
    for index, (kind, fields) in enumerate(headers):
        if kind == "UDP" and fields["dst"] not in (*PORTS.values(), OTHER_VXLAN_PORT):
            return headers[:index + 1]
    return headers


def field_fits(value, wanted):
    spec, mask, last = wanted
    return spec & mask <= value & mask <= (last or spec) & mask


def as_nvgre(headers):
    """Turns GRE and its key at the start of the headers into NVGRE, if they are."""
    if headers[0] != ("GRE", {"c_rsvd0_ver": 0x2000, "protocol": TYPES["ETH"]}):
        return headers
    key = headers[1][1]["key"]
    return [("NVGRE", {"tni": key >> 8, "flow_id": key & 0xff}), *headers[2:]]


def fits(pattern, packet, tpids=(CUSTOMER, SERVICE)):
    """`tpids` are those of the first tags that the driver can see."""
    headers, fragment, previous = named_headers(packet), False, None
    for kind, wanted in pattern:
        while headers and headers[0][0] != kind and \
                headers[0][0] in ("VLAN", "IPV6_FRAG_EXT", "GRE_KEY"):
            headers = headers[1:]
        if headers and kind == "NVGRE":
            headers = as_nvgre(headers)
        if not headers or headers[0][0] != kind:
            return False
        fields, headers = headers[0][1], headers[1:]
        if fragment and kind != "IPV6_FRAG_EXT" and (wanted or kind not in PROTOCOLS or
                                                     kind in TYPES):
            return False
        if kind == "VXLAN" and (previous[1]["dst"] == OTHER_VXLAN_PORT) != \
                (previous[2].get("dst") == (OTHER_VXLAN_PORT, 0xffff, 0)):
            return False
        if kind == "VLAN" and previous[0] == "ETH" and previous[1]["type"] not in tpids:
            return False
        if kind == "ETH" and wanted.get("has_vlan", (0,))[0] and fields["type"] not in tpids:
            return False
        seen = dict(fields)
        if kind == "ETH" and wanted.get("type", (CUSTOMER,))[0] not in (CUSTOMER, SERVICE):
            for tag_kind, tag in headers:
                if tag_kind != "VLAN":
                    break
                seen["type"] = tag["type"]
        if not all(field_fits(seen[name], wanted[name]) for name in wanted):
            return False
        fragment = fragment or fields.get("fragment")
        previous = kind, fields, wanted
    return True


def random_field(dice, value, top, free, ranged):
    """A value, a mask and perhaps a range, that `value` fits."""
    mask = dice.choice([top, top, top << dice.randrange(top.bit_length()),
                        dice.getrandbits(top.bit_length()) | dice.getrandbits(top.bit_length())])
    if ranged & mask & top and dice.random() < 0.3:
        mask &= ranged & top
        reach = dice.choice([3, 9, 70]) * (mask & -mask)
        low, high = (min(max((value & mask) + step, 0), top) & mask
                     for step in (-dice.randint(0, reach), dice.randint(0, reach)))
        return min(low, value & mask), mask, max(high, value & mask)
    return value, mask & free & top or free & top, 0


def structural_fields(kind, fields, place):
    """The fields that say what follows, of which only some values can be matched."""
    exact = {name: (fields[name], ones(kind, name), 0) for name in {
        "ETH": ["type"], "VLAN": ["type"], "IPV6": ["proto"],
        "IPV6_FRAG_EXT": ["next_header"]}.get(kind, [])}
    if kind == "ETH":
        exact["has_vlan"] = fields["has_vlan"], 1, 0
    elif kind == "VLAN" and place == "ETH":
        exact["has_more_vlan"] = fields["has_more_vlan"], 1, 0
    elif kind == "IPV4":
        exact["fragment_offset"] = (1, FRAGMENT_BITS, FRAGMENT_BITS) if fields["fragment"] else \
            (0, FRAGMENT_BITS, 0)
    elif kind == "IPV6":
        exact["extensions"] = fields["extensions"], HAS_FRAG_EXT, 0
    return exact


def random_pattern(dice, packet):
    """A pattern that the packet fits, and that an adapter with the packet's kinds must take."""
    headers, pattern, ranges, fragment = named_headers(packet), [], 0, False
    for _ in range(len(headers) - dice.choice([0, 0, 0, dice.randrange(len(headers))])):
        if headers and headers[0][0] == "GRE" and dice.random() < 0.7:
            headers = as_nvgre(headers)
        if not headers:
            break
        (kind, fields), headers = headers[0], headers[1:]
        place = pattern[-1][0] if pattern else None
        if kind == place == "MPLS" or fragment and kind != "IPV6_FRAG_EXT":
            if kind in ("TCP", "UDP", "SCTP", "ESP"):
                pattern.append((kind, {}))
            break
        if kind in ("VLAN", "GRE_KEY") and dice.random() < 0.2:
            while headers and headers[0][0] == "VLAN":
                headers = headers[1:]
            continue
        wanted = {name: field for name, field in structural_fields(kind, fields, place).items()
                  if dice.random() < 0.25}
        for name, (free, ranged) in FREE.get(kind, {}).items():
            if dice.random() < 0.3 and (kind not in ("ICMP", "ICMP6") or kind in packet.kinds):
                wanted[name] = random_field(dice, fields[name], ones(kind, name), free,
                                            ranged * (ranges < 2))
                ranges += bool(wanted[name][2])
        if kind == "UDP" and fields["dst"] == OTHER_VXLAN_PORT:
            wanted["dst"] = OTHER_VXLAN_PORT, 0xffff, 0
        pattern.append((kind, wanted))
        fragment = fragment or fields.get("fragment")
    return pattern


def trials(seed, kinds, count, relatives):
    """Yields a pattern, with the packet that it was made from and near misses of that."""
    dice = random.Random(seed)
    for _ in range(count):
        packet = Packet(dice, kinds)
        yield random_pattern(dice, packet), [packet, *(packet.relative() for _ in range(relatives))]
