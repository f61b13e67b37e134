#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Usage: devtools/ci/test-install.sh
# Builds the package in a clone of the working tree, installs it, and uses it with both trees out
# of reach. It needs root. The machine stays as it is: all goes into a private overlay.

# shellcheck source=devtools/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"

case ${1:-} in -h | --help) usage && exit ;; esac
(($# == 0)) || bad_usage "it takes no arguments"
((EUID == 0)) || die "only root can mount the overlay"

# The package is for the distribution's DPDK.
[[ $DPDK_PREFIX == /usr ]] || die "unset PKG_CONFIG_PATH: it names the DPDK in $DPDK_PREFIX"

"$ROOT/devtools/setup.sh" release install guest
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
clone="$scratch/a clone"

# A commit of the working tree, so that changes are tested before they are committed.
origin=(git "--git-dir=$scratch/origin.git" "--work-tree=$ROOT" -c user.name=test
	-c user.email=test@net-hca.invalid -c commit.gpgsign=false)
git init --quiet --bare "$scratch/origin.git"
"${origin[@]}" add --all "$ROOT"
"${origin[@]}" commit --quiet --message "The working tree"
git clone --quiet "file://$scratch/origin.git" "$clone"

# This saves a second download of the driver headers.
mkdir "$clone/build"
[[ ! -d $BUILD/dpdk-sdk ]] || cp -r "$BUILD"/dpdk-sdk{,.stamp} "$clone/build"
package=$(env -u HCA_BUILD "$clone/devtools/package.sh")

cp -r "$clone/devtools" "$scratch"
cp "$clone/app/test-hca/apps/test_api.c" "$scratch"
cp "$package" "$scratch/net-hca.deb"
rm -rf "$clone" "$scratch/origin.git"
cd "$scratch"
env -u HCA_BUILD unshare --mount --propagation private \
	bash devtools/ci/use-package.sh "$ROOT" "$BUILD"
