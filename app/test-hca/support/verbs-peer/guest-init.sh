#!/bin/busybox sh
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=dash
# The first process of the Soft-RoCE guest. It serves verbs-peer on the virtio port, and powers off
# when that ends. harness/softroce.py sets the variables on the kernel's command line.

trap 'busybox poweroff -f' EXIT
set -eu
export PATH=/bin

busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
busybox mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do
	busybox insmod "$module"
done

# By its path, or the shell would take its own, which cannot add neighbours.
echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
/bin/ip link set eth0 up
/bin/ip address add "${OWN_IPV4:?}/24" dev eth0
for address in ${PEER_ADDRESSES:?}; do
	/bin/ip neighbour add "$address" lladdr "${PEER_MAC:?}" dev eth0
done
rdma link add rxe0 type rxe netdev eth0

verbs-peer rxe0 <>"$(echo /dev/vport*)" >&0
