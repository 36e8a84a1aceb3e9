# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Fetches the programs that the lab runs.

# These are unpacked below $LAB and not installed. Installing them would enable containerd and etcd
# as system services, and would remove Docker's containerd.io and the machine's own busybox.
UNPACKED_PACKAGES=(containerd runc containernetworking-plugins etcd-server busybox-static)

# The programs that run beside mysqlopd on an admin's machine. tests/lab/systemd and the monitoring tests use them.
HOST_PACKAGES=(systemd libsystemd-shared dbus-system-bus-common polkitd prometheus)

# The hub's load balancer, which only a site with API servers on its nodes needs.
BALANCER_PACKAGES=(haproxy liblua5.3-0 libopentracing-c-wrapper0 libopentracing1)

unpack_packages() { # DIR PACKAGE...
  local target=$1 work=$1.new deb name
  shift
  say "Unpacking from Debian into $target: $*"
  rm -rf "$work"
  mkdir -p "$work/debs" "$work/root"
  chown _apt "$work/debs"
  apt-get update -qq
  (cd "$work/debs" && apt-get download -qq "$@")
  for deb in "$work"/debs/*.deb; do dpkg-deb -x "$deb" "$work/root"; done
  for name in bin lib; do
    [[ ! -d $work/root/$name ]] || cp -alf "$work/root/$name" "$work/root/usr/"
  done
  mv "$work/root" "$target"
  rm -rf "$work"
}

install_tools() {
  [[ -x $TOOLS/bin/kubelet ]] || need_micromamba
  "$HERE/../install" lab
  [[ -d $UNPACKED ]] || unpack_packages "$UNPACKED" "${UNPACKED_PACKAGES[@]}"
  [[ -d $HOST_TOOLS ]] || unpack_packages "$HOST_TOOLS" "${HOST_PACKAGES[@]}"
  [[ $SITE == hub || -d $BALANCER ]] || unpack_packages "$BALANCER" "${BALANCER_PACKAGES[@]}"
  [[ -x $TOOLS/bin/kubelet ]] || conda_install "$TOOLS" coredns kubernetes-{server,node,client}="$LAB_K8S"
}

conda_tool() { # PACKAGE[=VERSION]: prints its prefix
  local prefix=$LAB/tools/$1
  [[ -d $prefix ]] || conda_install "$prefix" "$1"
  echo "$prefix"
}

debian_tool() { # PACKAGE [LIBRARY...]: prints the root below which they are unpacked
  local root=$LAB/tools/$1.deb
  [[ -d $root ]] || unpack_packages "$root" "$@" >&2
  echo "$root"
}
