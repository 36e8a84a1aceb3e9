mysqlopd.conf(5)

# NAME

mysqlopd.conf - the settings of mysqlopd

# SYNOPSIS

_/etc/mysqlop/mysqlopd.conf_

# DESCRIPTION

*mysqlopd*(8) reads this file, if it exists, when it starts and when it reloads.
An option on its command line overrides a *MYSQLOP\_* variable, which overrides
the file.

The file is UTF-8, with any line endings and with or without a byte order mark.
Each line is _KEY_ = _VALUE_, or empty. A *#* or *;* starts a comment at the
beginning of a line, and after a space. A value may be in single or double
quotes, within which those two are ordinary characters; there are no escapes.
Case does not matter in a key or in a fixed word such as *debug*, and in a key
*\_* stands for *-*. Of two lines for one key the last counts.

An unknown key or a wrong value is an error that names the line. The daemon then
does not start, and a reload keeps all the old settings.

# KEYS

Each key means what the option of the same name does in *mysqlopd*(8). The keys
are grouped by when a change takes effect.

## At once, on a reload

*log-level* = *error*|*warning*|*notice*|*info*|*debug*
	The default is *info*.

*log-target* = *auto*|*journal*|*console*|*json*
	The default is *auto*.

*agent-image* = _IMAGE_
	The image from which new clusters take the agent, and all clusters take
	*mysqlop-backup*(8).

## On a reload, which then gives up the Lease and connects anew

*kubeconfig* = _PATH_
	How to reach the API server. For the service the default is
	_/etc/mysqlop/kubeconfig_.

*context* = _NAME_
	The kubeconfig's context, if not its current one.

*namespace* = _NAME_, ...
	Manage only these namespaces.

*controllers* = _NAME_, ...
	Run only these controllers.

*lease-namespace* = _NAME_
	Where the Leases are. The default is _mysqlop-system_.

*node-name* = _NAME_
	The node that the daemon runs on, if not the host's name.

## On a restart

A reload logs which of these have changed, and does not apply them.

*bus* = *system*|*user*|*none*
	The default is *system*.

*health-address* = [_ADDRESS_]:_PORT_
	Where to serve _/healthz_ and _/readyz_.

*metrics-address* = [_ADDRESS_]:_PORT_
	Where to serve _/metrics_.

*metrics-auth* = *none*|*token*
	Whether _/metrics_ needs a Kubernetes token. The default is *none*.

*metrics-cert-dir* = _PATH_
	The directory with the metrics port's _tls.crt_ and _tls.key_.

*webhook-address* = [_ADDRESS_]:_PORT_
	Where to serve the admission webhooks.

*webhook-cert-dir* = _PATH_
	The directory with the webhooks' _tls.crt_ and _tls.key_.

*webhook-configuration* = _NAME_
	The webhook configurations that get the daemon's own CA. The default is
	_mysqlop_.

# EXAMPLES

A daemon for two namespaces, with metrics for a Prometheus on the same host:

```
namespace = shop, billing
lease-namespace = shop
metrics-address = 127.0.0.1:8080
```

Metrics on every address, for those whom Kubernetes allows:

```
metrics-address = :8443
metrics-auth = token
metrics-cert-dir = "/etc/mysqlop/metrics"   # tls.crt and tls.key
```

# SEE ALSO

*mysqlopd*(8)
