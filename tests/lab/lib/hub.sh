# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The hub is the host that has the network bridge between the nodes, and runs the control plane, DNS, the
# volume provisioner and D-Bus. It has no route out, so nothing in the lab can reach another network.

make_network() {
  ip netns add "$LAB_NAME-hub"
  hub sh -ec "ip link set lo up; ip link add br0 address 02:00:00:00:01:00 up type bridge
    ip addr add $HUB/24 dev br0; ip route add 10.96.0.0/16 dev br0
    sysctl -qw net.ipv4.ip_forward=1
    sysctl -qwe net.bridge.bridge-nf-call-iptables=0"
}

start_control_plane() {
  local pki=$RUN/pki
  service etcd etcd --data-dir "$RUN/etcd" --quota-backend-bytes $((8 << 30))
  service apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --bind-address "$HUB" --advertise-address "$HUB" --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file "$pki/api.crt" --tls-private-key-file "$pki/api.key" \
    --client-ca-file "$pki/ca.crt" --authorization-mode Node,RBAC \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --kubelet-client-certificate "$pki/admin.crt" --kubelet-client-key "$pki/admin.key" \
    --kubelet-preferred-address-types InternalIP --service-account-key-file "$pki/sa.key" \
    --service-account-signing-key-file "$pki/sa.key" --service-account-issuer https://lab
  wait_for "API server" kubectl get --raw /readyz
  # The Node authorizer learns of a new pod a moment late, which can cost a mount 12 s of back-off.
  kubectl create clusterrolebinding lab-nodes --clusterrole system:node --group system:nodes
  service controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false \
    --root-ca-file "$pki/ca.crt" --service-account-private-key-file "$pki/sa.key" \
    --use-service-account-credentials --secure-port 0 --flex-volume-plugin-dir "$RUN/flex"
  service scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}

start_dns() {
  cat >"$RUN/Corefile" <<END
$LAB_DOMAIN in-addr.arpa {
  bind $HUB
  errors
  kubernetes $LAB_DOMAIN in-addr.arpa {
    kubeconfig $KUBECONFIG lab
    ttl 30
  }
  cache 30
}
END
  service coredns coredns -conf "$RUN/Corefile"
}

init_hub() {
  service bus "$HERE/bus" "$RUN/bus"
  start_control_plane
  start_dns
  service volumes "$HERE/volumes" "$RUN"
  start_proxy
}

stop_api() {
  local service=$RUN/services/hub.apiserver pid
  touch "$service.hold"
  pid=$(cat "$service.pid" 2>/dev/null) || return 0
  on hub kill -KILL "$pid"
  wait_for "end of the API server" test ! -e "$service.pid"
}

start_api() {
  local name pid
  rm -f "$RUN/services/hub.apiserver.hold"
  wait_for "API server" hub kubectl get --raw /readyz
  # Restart the API server's clients. Otherwise their back-off would make them miss changes for up to two minutes.
  for name in controllers scheduler kube-proxy; do
    ! pid=$(cat "$RUN/services/hub.$name.pid" 2>/dev/null) || on hub kill -KILL "$pid" || true
  done
}

partition() { # NODE NODE
  hub nft "add table bridge lab; add chain bridge lab cut { type filter hook forward priority 0; }
    add rule bridge lab cut iifname { $1, $2 } oifname { $1, $2 } drop"
}

heal() { hub nft "add table bridge lab; delete table bridge lab"; }
