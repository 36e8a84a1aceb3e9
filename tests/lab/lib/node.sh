# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# A node: containerd, kubelet and kube-proxy in namespaces of their own. Node n2, for example, has the
# address 10.213.0.12, its pods are in 10.244.2.0/24, and its disk is the directory $RUN/nodes/n2.

# The kubelet would change these sysctls for the whole machine. Files with the values that it wants are mounted
# over them, so that it changes nothing.
shadow_sysctls() {
  local pair
  for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${pair#*=}" >"/run/sysctl.${pair//\//.}"
    mount --bind "/run/sysctl.${pair//\//.}" "/proc/sys/${pair%=*}"
  done
}

mount_node() { # DIR
  mount -t tmpfs tmpfs /run
  mkdir -p "$1"/{kubelet,containerd,log,cni,volumes} /run/cni-ipam
  mount --bind "$1/log" /var/log
  remount_cgroups
  shadow_sysctls
  mount --make-rshared /
}

connect_node() { # NUMBER
  local peer
  wait_for "cable on n$1" ip link show eth0
  ip link set lo up
  ip addr add "10.213.0.1$1/24" dev eth0
  ip link set eth0 up
  ip route add default via "$HUB"
  for peer in $(nodes); do
    [[ $peer == "n$1" ]] || ip route add "10.244.${peer#n}.0/24" via "10.213.0.1${peer#n}"
  done
  ip route add unreachable "10.244.$1.0/24"
  sysctl -qw net.ipv4.ip_forward=1
}

configure_node() { # NUMBER DIR
  cat >"$2/cni/10-lab.conflist" <<END
{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": {"type": "host-local",
 "subnet": "10.244.$1.0/24", "dataDir": "/run/cni-ipam", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  cat >"$2/containerd.toml" <<END
version = 2
root = "$2/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "$2/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.invalid/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {bin_dir = "$UNPACKED/usr/lib/cni", conf_dir = "$2/cni"}
END
  cat >"$2/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $RUN/pki/ca.crt}}
clusterDNS: [$(address_of "$(dns_host)")]
clusterDomain: $LAB_DOMAIN
resolvConf: ""
cgroupDriver: cgroupfs
oomScoreAdj: 0
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
volumePluginDir: $2/flex
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
END
}

init_node() { # NODE
  local number=${1#n} dir=$RUN/nodes/$1
  mount_node "$dir"
  connect_node "$number"
  configure_node "$number" "$dir"
  service containerd containerd -c "$dir/containerd.toml"
  wait_for "containerd on $1" ctr version
  ctr -n k8s.io images import "$LAB/images/pause.tar" >/dev/null
  ! is_server "$1" || start_bus
  start_added_services
  ! is_server "$1" || start_control_plane
  service kubelet kubelet --config "$dir/kubelet.yaml" --kubeconfig "$RUN/$1.conf" \
    --root-dir "$dir/kubelet" --cert-dir "$dir/kubelet/pki" --node-ip "10.213.0.1$number" \
    --node-labels "topology.kubernetes.io/zone=zone$number"
  start_proxy
}

add_node() { # NUMBER
  mkdir "$RUN/nodes/n$1"
  make_node_pki "n$1"
  hub ip route add "10.244.$1.0/24" via "10.213.0.1$1"
}

power_on() { # NODE
  ! init_of "$1" >/dev/null || die "$1 is already on"
  boot "$1" "$HERE/init" --enter-cgroup "$1" unshare --cgroup \
    "$HERE/init" --vacate-cgroup "$1" unshare --net
  hub ip link add "$1" master br0 up type veth \
    peer name eth0 address "02:00:00:00:00:0${1#n}" netns "$(init_of "$1")"
}

power_off() { # NODE: its network link is removed first, so that no peer sees a FIN or an RST
  hub ip link del "$1" 2>/dev/null || true
  halt "$1"
  remove_cgroups "$1"
}

load_image() { # ARCHIVE
  local node job jobs=()
  [[ -f $1 ]] || die "no archive $1"
  for node in $(nodes); do
    init_of "$node" >/dev/null || die "$node is off, and would miss the image"
    wait_for "containerd on $node" on "$node" ctr version
    on "$node" ctr -n k8s.io images import - <"$1" >/dev/null &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || die "could not load $1 on every node"; done
}
