#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Usage: devtools/test-softroce.sh [PYTEST_OPTION...]
# Runs the driver's and hca-sim's RDMA tests against Linux's Soft-RoCE, in a guest under qemu.
# The guest's kernel is Debian's, unpacked into the build folder and not installed.
# It needs an x86-64 machine, and access to /dev/net/tun.

# shellcheck source=devtools/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

GUEST=$BUILD/softroce
MODULES=(virtio_pci virtio_net virtio_console crc32_generic rdma_rxe ib_cm)

case ${1:-} in -h | --help) usage && exit ;; esac

# Keeps only the kernel and the modules that the guest needs, numbered in the order of loading.
fetch_kernel() {
	local package version module number=10 work=$GUEST/download
	package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image-/ { print $2 }')
	[[ -n $package ]] || die "apt knows no linux-image-amd64. As root, run: apt-get update"
	local stamp="$package ${MODULES[*]}"
	[[ -e $GUEST/stamp && $(<"$GUEST/stamp") == "$stamp" ]] && return

	say "getting $package"
	version=${package#linux-image-}
	rm -rf "$GUEST"
	mkdir -p "$work" "$GUEST/modules"
	(cd "$work" && apt-get -qq download "$package") ||
		die "apt cannot get $package. As root, run: apt-get update"
	dpkg-deb --extract "$work"/*.deb "$work"
	depmod --basedir "$work" "$version"
	while read -r module; do
		cp "$module" "$GUEST/modules/$((number++))-${module##*/}"
	done < <(modprobe --config /dev/null --dirname "$work" --set-version "$version" \
		--show-depends --all "${MODULES[@]}" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
	cp "$work/boot/vmlinuz-$version" "$GUEST/vmlinuz"
	rm -rf "$work"
	echo "$stamp" >"$GUEST/stamp"
}

build_initramfs() {
	local root=$GUEST/root provider programs libraries
	provider=$(echo "$(pkg-config --variable=libdir libibverbs)"/libibverbs/librxe-rdmav*.so)
	[[ -e $provider ]] || die "libibverbs has no provider for Soft-RoCE: install ibverbs-providers"
	mapfile -t programs < <(type -P busybox ip rdma)
	programs+=("$BUILD/app/test-hca/support/verbs-peer/verbs-peer")
	# ldd fails for a static busybox, but goes on.
	mapfile -t libraries < <(ldd "${programs[@]}" "$provider" 2>/dev/null |
		grep -o '/[^ ]* (' | cut -d ' ' -f 1 | sort -u)

	rm -rf "$root"
	mkdir -p "$root"/{bin,dev,proc,sys,etc/libibverbs.d}
	cp "${programs[@]}" "$root/bin"
	cp --parents --dereference "${libraries[@]}" "$provider" "$root"
	cp -r "$GUEST/modules" "$root"
	echo "driver rxe" >"$root/etc/libibverbs.d/rxe.driver"
	install "$ROOT/app/test-hca/support/verbs-peer/guest-init.sh" "$root/init"
	(cd "$root" && find . | cpio --quiet --create --format newc) >"$GUEST/initramfs"
}

[[ $(uname -m) == x86_64 ]] || die "the guest runs this machine's programs, so it needs x86-64"
[[ -w /dev/net/tun ]] || die "qemu cannot open /dev/net/tun: run as root, after modprobe tun"
PATH=$PATH:/usr/sbin:/sbin
"$ROOT/devtools/setup.sh" test softroce
fetch_kernel
build_initramfs

cd "$ROOT"
HCA_BUILD=$BUILD "$PYTHON" -m pytest -q --softroce="$GUEST" \
	app/test-hca/rdma/test_rdma_{transport,receive,datagrams,beyond_verbs}.py "$@"
