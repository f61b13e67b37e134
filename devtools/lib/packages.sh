# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Finds and installs what is missing of packages.txt.

PACKAGE_LIST=$ROOT/devtools/lib/packages.txt

is_package_group() {
	awk -v group="$1" '$1 == group { found = 1 } END { exit !found }' "$PACKAGE_LIST"
}

is_present() {
	case $1 in
	cmd) PATH=$PATH:/usr/sbin:/sbin command -v "$2" ;;
	file) [[ -e $2 ]] ;;
	pc) pkg-config --exists "$2" ;;
	rt) compgen -G "$(clang --print-runtime-dir)/$2*" ;;
	py) "$PYTHON" -c 'import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))' "$2" ;;
	esac >/dev/null 2>&1
}

# Prints the missing packages of the named groups, one a line.
missing_packages() {
	local group package kind name
	while read -r group package kind name; do
		if [[ -n $group && " $* " == *" $group "* ]] && ! is_present "$kind" "$name"; then
			echo "$package"
		fi
	done <"$PACKAGE_LIST"
}

# Runs a command, as root, while Debian's policy forbids packages to start their services.
# A policy that the machine has already stays in force.
# shellcheck disable=SC2016 # the inner shell expands these
WITHOUT_SERVICES=(bash -c '
	policy=/usr/sbin/policy-rc.d
	if [[ ! -e $policy ]]; then
		trap "rm -f $policy" EXIT
		printf "#!/bin/sh\nexit 101\n" >$policy && chmod 755 $policy
	fi
	"$@"' bash)

install_packages() {
	local missing apt=("${WITHOUT_SERVICES[@]}" env DEBIAN_FRONTEND=noninteractive
		apt-get -qq -o DPkg::Lock::Timeout=120)
	mapfile -t missing < <(missing_packages "$@")
	((${#missing[@]})) || return 0

	command -v apt-get >/dev/null ||
		die "there is no apt-get here. Install your system's equivalent of: ${missing[*]}"
	local cure="As root, run: apt-get install ${missing[*]}"
	if ((EUID != 0)); then
		# Ask for a password only where someone can answer.
		{ sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; } ||
			die "packages are missing, and only root can install them. $cure"
		apt=(sudo "${apt[@]}")
	fi
	say "installing ${missing[*]}"
	"${apt[@]}" update || say "some package sources did not answer; trying with the others"
	"${apt[@]}" install -y --no-install-recommends --no-remove "${missing[@]}" >/dev/null ||
		die "apt-get failed. $cure"

	mapfile -t missing < <(missing_packages "$@")
	((${#missing[@]} == 0)) ||
		die "installed, but not found through PATH, pkg-config or $PYTHON: ${missing[*]}"
}

# They lie in /usr/share/doc, which dpkg leaves out on slim systems. Then they go below folder $1.
fetch_pyverbs_tests() {
	local runner=usr/share/doc/rdma-core/tests/run_tests.py package
	[[ -e /$runner || -e $1/$runner ]] && return
	package=$(dpkg-query --show --showformat '${Package}=${Version}' python3-pyverbs) ||
		die "the tests need Debian's package python3-pyverbs. Install it."
	say "getting the tests of $package"
	mkdir -p "$1"
	(cd "$1" && apt-get -qq download "$package" && dpkg-deb --extract ./*.deb . && rm ./*.deb) ||
		die "apt cannot get $package. Run apt-get update, upgrade the package and try again."
}
