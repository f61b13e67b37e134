# SPDX-License-Identifier: BSD-3-Clause
"""Linux's Soft-RoCE as the far end, in the guest that devtools/test-softroce.sh prepares."""

from .rdma import FAR_IPV4, NEAR_GIDS, NEAR_IPV4, NEAR_MAC, SPARE_ADDRESSES, Link, VerbsEndpoint

GUEST_MAC = "02:ca:00:00:02:00"

# Patterns of the tests' names. Outward, Soft-RoCE responds; inward, it requests.
LEFT_OUT = {
    "*xrc*": "Soft-RoCE has no XRC",
    "test_lockstep_*": "it has no far end",
    "test_a_window_ends_where_it_was_bound?outward*":
        "Soft-RoCE lets a write run beyond its window, within the region",
    "test_the_receiver_learns_which_key_was_invalidated?outward*":
        "Soft-RoCE's completion lacks IBV_WC_WITH_INV",
    "test_the_responder_hears_of_a_refused_access?outward*":
        "Soft-RoCE raises no event for it",
    "test_a_message_longer_than_its_receive_fails_at_both_ends?outward*":
        "Soft-RoCE answers with an operation error, not an invalid request",
    "test_a_misaligned_atomic_is_invalid?inward*": "Soft-RoCE refuses to post it",
}


class GuestLink(Link):
    """The cable of port 0 leads through a bridge to the guest.

    Commands go through a virtio port, and neighbours are static, so the cable's faults meet only
    RDMA. The guest's console is qemu's standard error.
    """

    options = ("--wire", "tap")

    def __init__(self, build, start_near_end, folder):
        self.folder = folder
        super().__init__(build, start_near_end)

    def start_far_end(self):
        self.ip("tuntap", "add", "guest", "mode", "tap")
        self.ip("link", "add", "bridge0", "up", "type", "bridge", "mcast_snooping", "0")
        for name in ("wire0", "guest"):
            self.ip("link", "set", name, "master", "bridge0", "up")
        self.ip("neighbour", "add", FAR_IPV4, "lladdr", GUEST_MAC, "dev", "hca0")
        neighbours = " ".join([NEAR_IPV4, str(NEAR_GIDS[6]), *SPARE_ADDRESSES.values()])
        return VerbsEndpoint(self.spawn_beside([
            # qemu has no use for hca-sim's library.
            "env", "-u", "LD_PRELOAD",
            "qemu-system-x86_64", "-accel", "tcg", "-m", "512", "-nodefaults", "-no-reboot",
            "-display", "none",
            "-kernel", self.folder / "vmlinuz", "-initrd", self.folder / "initramfs",
            "-append", f"console=ttyS0 quiet panic=-1 OWN_IPV4={FAR_IPV4} PEER_MAC={NEAR_MAC} "
                       f'PEER_ADDRESSES="{neighbours}"',
            "-chardev", "file,id=console,path=/dev/stderr,append=on", "-serial", "chardev:console",
            "-chardev", "stdio,id=commands,signal=off", "-device", "virtio-serial-pci",
            "-device", "virtserialport,chardev=commands",
            "-netdev", "tap,id=cable,ifname=guest,script=no,downscript=no",
            "-device", f"virtio-net-pci,netdev=cable,mac={GUEST_MAC},romfile="]))
