# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# A host is the hub or a node. Each host is a PID namespace, so killing its init kills every
# process on it at once, as a power cut would.

nodes() { ls "$RUN/nodes"; }
hub() { nsenter --net="$NETNS" "$@"; }
address_of() { if [[ $1 == hub ]]; then echo "$HUB"; else echo "10.213.0.1${1#n}"; fi; }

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
# of the machine, and the process that it names has other children while it is still `init --enter-cgroup`. So the
# child's command line must be that of this host's init.
init_of() { # HOST
  local parent pid words
  parent=$(cat "$RUN/$1.pid" 2>/dev/null) && pid=$(pgrep -P "$parent" 2>/dev/null) || return 1
  mapfile -d '' words 2>/dev/null <"/proc/$pid/cmdline" || return 1
  [[ ${words[1]:-} == */lab/init && ${words[2]:-} == "$1" ]] && echo "$pid"
}

halt() { # HOST
  local pid
  if pid=$(init_of "$1"); then
    kill -KILL "$pid"
    wait_for "end of $1" test ! -e "/proc/$pid"
  fi
  rm -f "$RUN/$1.pid" "$RUN/services/$1".*.pid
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

kill_service() { # HOST NAME [SIGNAL]
  local pid
  ! pid=$(cat "$RUN/services/$1.$2.pid" 2>/dev/null) || (on "$1" kill "-${3:-KILL}" "$pid") 2>/dev/null || true
}

service_is_killed() { # HOST NAME
  kill_service "$1" "$2"
  [[ ! -e $RUN/services/$1.$2.pid ]]
}

stop_service() { # HOST NAME
  touch "$RUN/services/$1.$2.hold"
  wait_for "end of $2 on $1" service_is_killed "$1" "$2"
}

release_service() { rm -f "$RUN/services/$1.$2.hold"; } # HOST NAME

service_pid_is_not() { [[ $(cat "$RUN/services/$1.$2.pid") != "$3" ]]; } # HOST NAME PID

# Adds a service that the host also starts at each boot. If the host has it already, it restarts with the new command.
add_service() { # HOST NAME COMMAND...
  local host=$1 name=$2 file=$RUN/services/$1.$2.command known=false pid
  shift 2
  init_of "$host" >/dev/null || die "$host is off"
  [[ ! -e $file ]] || known=true
  echo "exec env ${*@Q}" >"$file"
  release_service "$host" "$name"
  if ! $known; then
    on "$host" setsid -f "$HERE/init" --service "$name" </dev/null >>"$RUN/log/$host.log" 2>&1
  elif pid=$(cat "$RUN/services/$host.$name.pid" 2>/dev/null); then
    kill_service "$host" "$name" TERM
    wait_for "end of $name on $host" service_pid_is_not "$host" "$name" "$pid"
  fi
}

start_added_service() { service "$1" bash "$RUN/services/$HOSTNAME.$1.command"; } # NAME

start_added_services() {
  local file
  for file in "$RUN/services/$HOSTNAME".*.command; do
    [[ ! -e $file ]] || start_added_service "$(basename "${file#"$RUN/services/$HOSTNAME."}" .command)"
  done
}

# The hub has a system bus, and so has each node that is a server, for a daemon that runs there.
bus_directory() { if [[ $1 != hub ]] && is_server "$1"; then echo "$RUN/bus-$1"; else echo "$RUN/bus"; fi; }
start_bus() { service bus "$HERE/bus" "$(bus_directory "$HOSTNAME")"; }

start_proxy() {
  service kube-proxy kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode iptables \
    --cluster-cidr 10.244.0.0/16 --conntrack-max-per-core 0 --oom-score-adj 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}
