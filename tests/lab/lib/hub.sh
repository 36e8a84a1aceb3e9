# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The hub is the host that has the network bridge between the nodes, and runs the volume provisioner and,
# unless nodes do, the control plane. It has no route out, so nothing in the lab can reach another network.

make_network() {
  ip netns add "$LAB_NAME-hub"
  hub sh -ec "ip link set lo up; ip link add br0 address 02:00:00:00:01:00 up type bridge
    ip addr add $HUB/24 dev br0; ip route add 10.96.0.0/16 dev br0
    sysctl -qw net.ipv4.ip_forward=1
    sysctl -qwe net.bridge.bridge-nf-call-iptables=0"
}

# Where the API servers are on nodes, the hub's programs reach them through a load balancer. It uses the first server
# that is ready, and ends the connections to one that is not, which would otherwise hang.
start_balancer() {
  local server libraries=("$BALANCER"/usr/lib/*-linux-gnu)
  cat >"$RUN/haproxy.cfg" <<END
global
  nbthread 1
  maxconn 2000
listen api
  bind $HUB:6443
  balance first
  option redispatch 1
  option httpchk GET /readyz
  timeout connect 500ms
  timeout check 5s
  timeout client 24h
  timeout server 24h
  default-server check check-ssl ca-file $RUN/pki/ca.crt on-marked-down shutdown-sessions
  default-server inter 1s fastinter 200ms downinter 500ms fall 3 rise 1
END
  for server in $(servers); do echo "  server $server $(address_of "$server"):6443"; done >>"$RUN/haproxy.cfg"
  service balancer env LD_LIBRARY_PATH="${libraries[0]}" "$BALANCER/usr/sbin/haproxy" -db -f "$RUN/haproxy.cfg"
}

init_hub() {
  start_bus
  [[ $SITE == hub ]] || start_balancer
  start_control_plane
  service volumes "$HERE/volumes" "$RUN"
  start_proxy
}

partition() { # NODE NODE
  hub nft "add table bridge lab; add chain bridge lab cut { type filter hook forward priority 0; }
    add rule bridge lab cut iifname { $1, $2 } oifname { $1, $2 } drop"
}

heal() { hub nft "add table bridge lab; delete table bridge lab"; }
