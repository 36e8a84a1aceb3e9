# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The lab's certificates and kubeconfigs.

issue() { # NAME SUBJECT [SAN]
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj "$2" \
    -CA "$RUN/pki/ca.crt" -CAkey "$RUN/pki/ca.key" -addext basicConstraints=CA:FALSE \
    ${3:+-addext "subjectAltName=$3"} -keyout "$RUN/pki/$1.key" -out "$RUN/pki/$1.crt" 2>/dev/null
}

print_kubeconfig() { # HOST USER CREDENTIAL_LINE...: for a program on that host
  cat <<END
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: $2}}]
clusters:
- name: lab
  cluster:
    server: $(api_url "$1")
    certificate-authority-data: $(base64 -w0 "$RUN/pki/ca.crt")
users:
- name: $2
  user:
END
  printf '    %s\n' "${@:3}"
}

certificate_kubeconfig() { # HOST USER
  print_kubeconfig "$1" "$2" "client-certificate-data: $(base64 -w0 "$RUN/pki/$2.crt")" \
    "client-key-data: $(base64 -w0 "$RUN/pki/$2.key")"
}

account_kubeconfig() { # HOST NAMESPACE ACCOUNT [FILE]
  local token
  token=$(hub kubectl create token --namespace "$2" "$3" --duration 8760h)
  (
    umask 077
    [[ -z ${4:-} ]] || exec >"$4"
    print_kubeconfig "$1" "$3" "token: $token"
  )
}

admin_kubeconfig() { # HOST: prints its path
  if [[ $1 == hub || $SITE == hub ]]; then echo "$RUN/admin.conf"; else echo "$RUN/admin-$1.conf"; fi
}

# An API server's certificate has the names that k3s gives it, and the hub's address, where the load balancer is.
issue_for_api() { # NAME [MORE_NAMES]
  local names=DNS:kubernetes,DNS:kubernetes.default,DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.$LAB_DOMAIN
  issue "$1" /CN=api "$names,IP:10.96.0.1,IP:$HUB${2:+,$2}"
}

make_node_pki() { # NODE
  issue "$1" "/O=system:nodes/CN=system:node:$1"
  certificate_kubeconfig "$1" "$1" >"$RUN/$1.conf"
  [[ $SITE == hub ]] || certificate_kubeconfig "$1" admin >"$(admin_kubeconfig "$1")"
  ! is_server "$1" || issue_for_api "api-$1" "DNS:localhost,IP:127.0.0.1,DNS:$1,IP:$(address_of "$1")"
}

make_pki() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=lab \
    -keyout "$RUN/pki/ca.key" -out "$RUN/pki/ca.crt" 2>/dev/null
  openssl genrsa -out "$RUN/pki/sa.key" 2048 2>/dev/null
  issue_for_api api
  issue admin /O=system:masters/CN=admin
  certificate_kubeconfig hub admin >"$(admin_kubeconfig hub)"
}
