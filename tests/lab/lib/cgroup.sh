# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Each node has a cgroup of its own in every hierarchy, which it sees as the root.

cgroup_v2_only() { [[ -f /sys/fs/cgroup/cgroup.controllers ]]; }

# Prints the directories in which the lab creates its cgroups. With cgroup v1 these are the caller's own
# cgroups, so that the lab stays within the caller's limits. With v2 it is the root, because any other cgroup
# that has processes cannot enable controllers for its children.
cgroup_parents() {
  local controllers path dir
  if cgroup_v2_only; then
    echo /sys/fs/cgroup
    return
  fi
  while IFS=: read -r _ controllers path; do
    dir=/sys/fs/cgroup/${controllers#name=}
    [[ -n $controllers ]] || dir=/sys/fs/cgroup/unified
    [[ ! -d $dir ]] || echo "$dir${path%/}"
  done </proc/self/cgroup
}

delegate_controllers() { # DIR
  local controller
  for controller in $(<"$1/cgroup.controllers"); do
    echo "+$controller" >"$1/cgroup.subtree_control" || say "lab: no $controller controller below $1"
  done
}

enter_cgroup() { # NODE
  local dir file
  ! cgroup_v2_only || delegate_controllers /sys/fs/cgroup
  for dir in $(cgroup_parents); do
    mkdir -p "$dir/$LAB_NAME-$1"
    echo "$dir/$LAB_NAME-$1" >>"$RUN/$1.cgroups"
    for file in cpuset.cpus cpuset.mems; do
      [[ ! -f $dir/$file ]] || cat "$dir/$file" >"$dir/$LAB_NAME-$1/$file"
    done
    echo $$ >"$dir/$LAB_NAME-$1/cgroup.procs"
  done
}

# With cgroup v2, the node's cgroup must be empty to enable controllers for the kubelet's cgroups. So once it has
# become the root of the node's cgroup namespace, this moves the calling process into a child of it.
vacate_cgroup() { # NODE
  cgroup_v2_only || return 0
  mkdir -p "/sys/fs/cgroup/$LAB_NAME-$1/init"
  echo $$ >"/sys/fs/cgroup/$LAB_NAME-$1/init/cgroup.procs"
}

# Runs inside a node. Mounting each hierarchy again shows the node's own cgroup as its root.
remount_cgroups() {
  local mounts dir type options
  mounts=$(awk '$3 ~ /^cgroup2?$/ {print $2, $3, $4}' /proc/mounts)
  while read -r dir type options; do
    umount -l "$dir"
    mount -t "$type" -o "$options" cgroup "$dir"
  done <<<"$mounts"
  ! cgroup_v2_only || delegate_controllers /sys/fs/cgroup
}

remove_cgroups() { # NODE
  local dir
  [[ -f $RUN/$1.cgroups ]] || return 0
  while read -r dir; do
    find "$dir" -depth -type d -exec rmdir {} + 2>/dev/null || true
  done <"$RUN/$1.cgroups"
  rm "$RUN/$1.cgroups"
}
