# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2034
# Settings, paths and helpers for every script of the lab. The caller has set HERE to tests/lab.

LAB=$(realpath -m "${LAB:-/var/tmp/k8s-lab}")
export LAB LAB_K8S=${LAB_K8S:-1.34.3} LAB_DOMAIN=${LAB_DOMAIN:-cluster.local}
SOURCE=$(realpath "$HERE/../..")
TOOLS=$LAB/tools/k8s-$LAB_K8S
UNPACKED=$LAB/tools/debian
HOST_TOOLS=$LAB/tools/host
BALANCER=$LAB/tools/balancer
export LAB_NAME=${LAB_NAME:-lab}
RUN=$LAB/run
[[ $LAB_NAME == lab ]] || RUN=$LAB/$LAB_NAME
NETNS=/run/netns/$LAB_NAME-hub
export LAB_RUN=$RUN
HUB=10.213.0.1

# Where the control plane of the lab that is up runs: what LAB_CONTROL_PLANE was at `lab up`.
SITE=hub
[[ ! -f $RUN/site ]] || SITE=$(<"$RUN/site")

# The lab's own programs come first: the machine may have another containerd or kubectl.
export PATH=$TOOLS/bin:$UNPACKED/usr/bin:$UNPACKED/usr/sbin:$PATH:/usr/sbin:/sbin
export KUBECONFIG=$RUN/admin.conf KUBECACHEDIR=$RUN/kubectl-cache

die() { echo "lab: $*" >&2; exit 1; }
[[ $LAB_NAME =~ ^lab[0-9]*$ ]] || die "LAB_NAME is lab, or lab and a number, and not '$LAB_NAME'"
say() { echo "$*" >&2; }

need_root() {
  ((EUID == 0)) || die "root is needed, to make namespaces and mounts." \
    "Run the same command after: sudo env \"PATH=\$PATH\""
}

need_micromamba() {
  command -v micromamba >/dev/null || die "micromamba is not on PATH. It fetches Kubernetes and MySQL,
which Debian does not package. It is one file: follow
  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
and put it in /usr/local/bin. If you have it and sudo hides it, use: sudo env \"PATH=\$PATH\" ..."
}

conda_install() { # PREFIX SPEC...
  local prefix=$1; shift
  need_micromamba
  say "Installing from conda-forge into $prefix: $*"
  micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || {
    rm -rf "$prefix"
    die "micromamba could not install $*"
  }
}

wait_for() { # WHAT COMMAND...
  local what=$1 end=$((SECONDS + 120)); shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < end)) || die "no $what after 120 s; see $RUN/log"
    sleep 0.2
  done
}
