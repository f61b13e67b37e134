#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Usage: devtools/package.sh
# Builds a Debian package for the installed DPDK into build/ (or $HCA_BUILD), and prints its path.

# shellcheck source=devtools/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

RELEASE=$BUILD/variants/release
WORK=$RELEASE/package
TREE=$WORK/debian/net-hca

case ${1:-} in -h | --help) usage && exit ;; esac
(($# == 0)) || bad_usage "it takes no arguments"

# Prints the package that has the DPDK library librte_$1.
owner_of() {
	local library owner
	library=$(realpath "$(pkg-config --variable=libdir libdpdk)/librte_$1.so")
	owner=$(dpkg-query --search "$library" 2>/dev/null) ||
		die "$library is from no Debian package, so none can depend on it. Use meson install."
	echo "${owner%%:*}"
}

# The driver uses DPDK's internal structures, which any release may change.
dpdk_dependencies() {
	local ethdev ring version
	ethdev=$(owner_of ethdev) && ring=$(owner_of mempool_ring) || exit
	version=$(pkg-config --modversion libdpdk)
	echo "$ethdev (>= $version), $ethdev (<< $version.0), $ring"
}

"$ROOT/devtools/setup.sh" --variant release
dpdk=$(dpdk_dependencies)
version=$(meson introspect --projectinfo "$RELEASE" |
	"$PYTHON" -c 'import json, sys; print(json.load(sys.stdin)["version"])')
package=$BUILD/net-hca_${version}_$(dpkg --print-architecture).deb

umask 022
rm -rf "$WORK"
meson install -C "$RELEASE" --no-rebuild --quiet --strip --destdir "$TREE" >&2
install -D -m 0644 "$ROOT/LICENSE" "$TREE/usr/share/doc/net-hca/copyright"
install -D -m 0644 "$ROOT/devtools/lib/debian/triggers" "$TREE/DEBIAN/triggers"
cp "$ROOT/devtools/lib/debian/control" "$WORK/debian"
cd "$WORK"
cat >debian/changelog <<END
net-hca ($version) unstable; urgency=medium

  * Built from the source tree.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R)
END
find "$TREE/usr" -type f \( -name '*.so' -o -path '*/usr/bin/*' \) \
	-exec dpkg-shlibdeps --warnings=0 {} +
dpkg-gencontrol "-P$TREE" "-Vdpdk:Depends=$dpdk"
dpkg-deb --root-owner-group --build "$TREE" "$package" >/dev/null
echo "$package"
