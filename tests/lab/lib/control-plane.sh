# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The control plane. A server is a host that runs etcd, an API server, a controller manager and a scheduler, and the
# site says which hosts those are. They are ordinary services of their host, as on k3s, and so share its fate.

servers() { if [[ $SITE == all ]]; then nodes; else echo "$SITE"; fi; }
is_server() { [[ $1 == "$SITE" || ($SITE == all && $1 != hub) ]]; }

# Prints the URL at which a host's own programs find the API. On the hub, that is an API server or a load balancer.
api_url() { # HOST
  if [[ $1 == hub || $SITE == hub ]]; then
    echo "https://$HUB:6443"
  elif is_server "$1"; then
    echo https://127.0.0.1:6443
  else
    echo "https://$(address_of "$SITE"):6443"
  fi
}

# A single server also has the only CoreDNS. With several, the hub has it, and stands in for replicas on each of them.
dns_host() { if [[ $SITE == all ]]; then echo hub; else echo "$SITE"; fi; }

start_etcd() {
  local address server members=() flags=()
  if [[ $SITE == all ]]; then
    address=$(address_of "$HOSTNAME")
    for server in $(servers); do members+=("$server=http://$(address_of "$server"):2380"); done
    # These are k3s's timings. Its newer etcd has pre-vote on, so that a member that returns causes no election.
    flags=(--name "$HOSTNAME" --initial-cluster "$(IFS=,; echo "${members[*]}")"
      --listen-peer-urls "http://$address:2380" --initial-advertise-peer-urls "http://$address:2380"
      --listen-client-urls "http://127.0.0.1:2379,http://$address:2379" --advertise-client-urls "http://$address:2379"
      --heartbeat-interval 500 --election-timeout 5000 --pre-vote)
  fi
  service etcd etcd --data-dir "$RUN/etcd/$HOSTNAME" --quota-backend-bytes $((8 << 30)) "${flags[@]}"
}

start_api_server() {
  local pki=$RUN/pki name=api bind=$HUB
  [[ $HOSTNAME == hub ]] || name=api-$HOSTNAME bind=0.0.0.0
  start_etcd
  service apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --bind-address "$bind" --advertise-address "$(address_of "$HOSTNAME")" --service-cluster-ip-range 10.96.0.0/16 \
    --tls-cert-file "$pki/$name.crt" --tls-private-key-file "$pki/$name.key" \
    --client-ca-file "$pki/ca.crt" --authorization-mode Node,RBAC \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --kubelet-client-certificate "$pki/admin.crt" --kubelet-client-key "$pki/admin.key" \
    --kubelet-preferred-address-types InternalIP --service-account-key-file "$pki/sa.key" \
    --service-account-signing-key-file "$pki/sa.key" --service-account-issuer https://lab
}

# A host's init waits here with no limit, since etcd may lack a quorum until another node is powered on.
await_api() {
  local pause=0.2
  [[ $SITE == hub ]] || pause=1
  until kubectl get --raw /readyz >/dev/null 2>&1; do sleep "$pause"; done
}

start_controllers() {
  local pki=$RUN/pki elect=false
  [[ $SITE != all ]] || elect=true
  service controllers kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect="$elect" \
    --root-ca-file "$pki/ca.crt" --service-account-private-key-file "$pki/sa.key" \
    --use-service-account-credentials --secure-port 0 --flex-volume-plugin-dir "$RUN/flex"
  service scheduler kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect="$elect" --secure-port 0
}

start_dns() {
  cat >"$RUN/Corefile" <<END
$LAB_DOMAIN in-addr.arpa {
  bind $(address_of "$HOSTNAME")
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

# Starts this host's share of the control plane, and returns when the host can use the API.
start_control_plane() {
  ! is_server "$HOSTNAME" || start_api_server
  await_api
  ! is_server "$HOSTNAME" || start_controllers
  [[ $(dns_host) != "$HOSTNAME" ]] || start_dns
}

stop_api() {
  local server
  for server in $(servers); do stop_service "$server" apiserver; done
}

start_api() {
  local server
  for server in $(servers); do release_service "$server" apiserver; done
  wait_for "API server" hub kubectl get --raw /readyz
  # Restart the API server's clients. Otherwise their back-off would make them miss changes for up to two minutes.
  for server in $(servers); do
    kill_service "$server" controllers
    kill_service "$server" scheduler
  done
  kill_service hub kube-proxy
}
