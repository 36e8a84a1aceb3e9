# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# A host is the hub or a node. Each host is a PID namespace, so killing its init kills every
# process on it at once, as a power cut would.

nodes() { ls "$RUN/nodes"; }
hub() { nsenter --net="$NETNS" "$@"; }

boot() { # HOST COMMAND...: COMMAND ends in `unshare`, whose child is the host's init
  local host=$1; shift
  rm -f "$RUN/$host.pid"
  # shellcheck disable=SC2016
  setsid -f bash -c 'echo $$ >"$0"; exec "$@"' "$RUN/$host.pid" "$@" \
    --pid --fork --mount --mount-proc --uts --ipc "$HERE/init" "$host" \
    </dev/null >>"$RUN/log/$host.log" 2>&1
  wait_for "init on $host" init_of "$host"
}

# Prints the PID of the host's init, and fails if the host is off. The PID file may date from before a reboot
# of the machine, so the process's command line is checked too.
init_of() { # HOST
  local parent pid
  parent=$(cat "$RUN/$1.pid" 2>/dev/null) && pid=$(pgrep -P "$parent" 2>/dev/null) || return 1
  grep -qszx '.*/lab/init' "/proc/$pid/cmdline" && echo "$pid"
}

halt() { # HOST
  local pid
  if pid=$(init_of "$1"); then
    kill -KILL "$pid"
    wait_for "end of $1" test ! -e "/proc/$pid"
  fi
  rm -f "$RUN/$1.pid"
}

on() { # HOST COMMAND...
  local pid
  pid=$(init_of "$1") || die "$1 is off"
  shift
  nsenter -a -t "$pid" "$@"
}

# Runs COMMAND on this host in the background, and restarts it 1 s after each exit. It is not started while
# $RUN/services/HOST.NAME.hold exists. HOST.NAME.pid in the same directory has its PID, as the host sees it.
service() { # NAME COMMAND...
  local name=$HOSTNAME.$1; shift
  while :; do
    if [[ ! -e $RUN/services/$name.hold ]]; then
      "$@" &
      echo $! >"$RUN/services/$name.pid"
      wait $! || true
      rm -f "$RUN/services/$name.pid"
    fi
    sleep 1
  done >>"$RUN/log/$name.log" 2>&1 &
}

start_proxy() {
  service kube-proxy kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode iptables \
    --cluster-cidr 10.244.0.0/16 --conntrack-max-per-core 0 --oom-score-adj 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}
