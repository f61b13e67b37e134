# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Unpacks Debian's kernels for `hca-sim --guest` into the user's cache, where hca-sim looks for
# them. Nothing is installed, and all of the user's checkouts share them.

KERNEL_CACHE=${XDG_CACHE_HOME:-${HOME:-}/.cache}/hca-sim
declare -A KERNEL_METAPACKAGES=([6.1]=linux-image-amd64 [6.12]=linux-image-6.12-amd64)

# unpack_vmlinux VMLINUZ VMLINUX. An emulated CPU would need seconds for this at every boot.
# The fields are setup_sects, payload_offset and payload_length of Linux's x86 boot protocol. The
# payload ends with four bytes of its size, and zstd reads xz too.
unpack_vmlinux() {
	local sectors offset length
	sectors=$(od -An -tu1 -j 0x1f1 -N 1 "$1")
	read -r offset length < <(od -An -tu4 -j 0x248 -N 8 "$1")
	dd "if=$1" iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4)) | zstd --decompress >"$2"
}

# unpack_kernel PACKAGE FOLDER
unpack_kernel() (
	local version=${1#linux-image-}
	cd "$2" && apt-get -qq download "$1" && dpkg-deb --extract ./*.deb . && rm ./*.deb || return
	[[ -d lib ]] || ln -s usr/lib lib
	unpack_vmlinux "boot/vmlinuz-$version" "boot/vmlinux-$version" || return
	# Likewise for the modules that every guest loads.
	find "lib/modules/$version/kernel" -name '*.ko.xz' \( -path '*/infiniband/*' -o \
		-path '*/mellanox/*' -o -path '*virtio*' -o -path '*/9p/*' -o -path '*/netfs/*' -o \
		-path '*/overlayfs/*' \) -exec xz --decompress {} + || return
	PATH=$PATH:/usr/sbin:/sbin depmod --basedir . "$version"
)

# fetch_guest_kernel SERIES. A kernel that is there stays: remove its folder to get the newest.
fetch_guest_kernel() {
	local folder=$KERNEL_CACHE/linux-$1 metapackage=${KERNEL_METAPACKAGES[$1]} package
	[[ ! -d $folder ]] || return 0

	package=$(apt-cache depends "$metapackage" 2>/dev/null |
		awk '/Depends: linux-image-/ { print $2 }') || true
	[[ $package == "linux-image-$1."* ]] ||
		die "apt knows no $metapackage with Linux $1. It is in Debian 12's security archive:" \
			"as root, run apt-get update. Elsewhere, give hca-sim a kernel with --kernel."
	say "getting $package into $folder"
	rm -rf "$folder.download"
	mkdir "$folder.download"
	if ! unpack_kernel "$package" "$folder.download" >"$folder.log" 2>&1; then
		tail -n 5 "$folder.log" >&2
		die "cannot get $package (see $folder.log). As root, run apt-get update, and try again."
	fi
	mv "$folder.download" "$folder"
	rm "$folder.log"
}

fetch_guest_kernels() (
	[[ $(uname -m) == x86_64 ]] || die "a guest runs this machine's programs, so it needs x86-64"
	mkdir -p "$KERNEL_CACHE"
	exec 9>"$KERNEL_CACHE/lock"
	flock 9
	fetch_guest_kernel 6.1
	fetch_guest_kernel 6.12
)
