mysqlopd(8)

# NAME

mysqlopd - run replicated MySQL on Kubernetes

# SYNOPSIS

*mysqlopd* [_OPTION_...]

# DESCRIPTION

*mysqlopd* watches MySQLCluster resources. It creates each cluster's Services,
Secrets, StatefulSet and PodDisruptionBudget, keeps them as specified, and
elects a new primary when the old primary is lost. It also runs the controllers
of backups, users and databases, and of RedisCluster, WebApp and Application.

It needs the Kubernetes API, and a route to port 9443 of the members' pods,
which every node has. It keeps no state of its own. While the daemon is stopped,
the databases keep serving, but no cluster fails over.

Each controller starts when its CRD is installed. While the API server does not
answer, the daemon says why and keeps trying. Without a kubeconfig that it can
read, it says what to do and waits for one. If its API server fails, it moves to
another of the same Kubernetes cluster, and returns when its own has recovered.

Several daemons may run. The one that holds the Lease _mysqlopd_ acts. The
others stay connected to the API server and the members, and one of them takes
over at once when the leader stops, or about 4 seconds after it dies. A standby
holds the Lease _mysqlopd-standby_, which is how the leader knows that a standby
exists.

# OPTIONS

Each option that takes a value is also an environment variable, such as
*MYSQLOP_LOG_LEVEL* for *--log-level*, and all of those but *--config* are keys
in *mysqlopd.conf*(5). An option overrides a variable, which overrides the file.

*--kubeconfig*=_PATH_
	How to reach the API server. The default is *$KUBECONFIG*, else the pod's
	service account, else _~/.kube/config_. New credentials in it are picked up
	within seconds.

*--context*=_NAME_
	The kubeconfig's context, if not its current one.

*--namespace*=_NAME_,...
	Manage only these namespaces, and need rights only in them. Daemons for
	different namespaces each need a *--lease-namespace* of their own. If the
	rights come from a RoleBinding, delete a namespace's clusters before the
	namespace, or the daemon may lose the right to remove their finalizers.

*--controllers*=_NAME_,...
	Run only these of *mysql*, *redis*, *webapp* and *application*. By default
	each runs from the moment that its CRD is installed.

*--agent-image*=_IMAGE_
	The image from which new clusters take the agent, and all clusters take
	*mysqlop-backup*(8). The default is *$RELATED_IMAGE_AGENT*, else what
	*--help* shows. An existing cluster keeps its agent's image, in
	_status.agentImage_, until *mysqlopctl restart*. The exception is a cluster
	that never started because that image could not be pulled.

*--bus*=*system*|*user*|*none*
	The D-Bus on which to serve *com.example.MySQLOperator1*(5). The default is
	*system*. The daemon also runs if that bus is missing.

*--health-address*=[_ADDRESS_]:_PORT_
	Serve _/healthz_ and _/readyz_ over HTTP at this numeric address. _/healthz_
	fails if the daemon hangs, or if reconciles are queued and none has ended
	for 10 minutes. _/readyz_ also fails, and says why, while the daemon cannot
	watch the API server or use its Lease. A standby is ready. By default no
	port is opened.

*--metrics-address*=[_ADDRESS_]:_PORT_
	Serve _/metrics_ here, for Prometheus, and the two health checks as well. By
	default no port is opened.

*--metrics-auth*=*none*|*token*
	With *token*, the port speaks TLS, and _/metrics_ needs the bearer token of
	somebody whom Kubernetes allows to get that path, as the ClusterRole
	_mysqlop-metrics-reader_ does. The default is *none*.

*--metrics-cert-dir*=_PATH_
	Speak TLS on that port with _tls.crt_ and _tls.key_ from here, and follow
	changes to them. Otherwise *token* uses a self-signed certificate.

*--webhook-address*=[_ADDRESS_]:_PORT_
	Serve the admission webhooks here, over TLS. By default there are none, and
	what they would refuse shows in the resource's conditions.

*--webhook-cert-dir*=_PATH_
	Take the webhooks' certificate from _tls.crt_ and _tls.key_ here, and follow
	changes to them. By default the daemon makes its own.

*--webhook-configuration*=_NAME_
	Without *--webhook-cert-dir*, keep the daemon's own CA in the webhook
	configurations of this name. The default is *mysqlop*.

*--lease-namespace*=_NAME_
	Where the Leases are. The default is _mysqlop-system_.

*--node-name*=_NAME_
	The node that the daemon runs on, by default the one that has this host's
	name, or else one of its addresses. Primaries are kept off a node that runs
	all the daemons.

*--log-level*=*error*|*warning*|*notice*|*info*|*debug*
	The default is *info*.

*--log-target*=*auto*|*journal*|*console*|*json*
	The journal, or standard error as text or as a JSON object on each line. The
	default, *auto*, is the journal if standard error leads there, else text.

*--config*=_PATH_
	Read this configuration file, which must exist.

*--check*
	Check the options, the variables and the file, and exit.

*-h*, *--help*
	Show the options.

*--version*
	Show the version.

# FILES

_/etc/mysqlop/mysqlopd.conf_
	The configuration file, if it exists. See *mysqlopd.conf*(5).

_/etc/mysqlop/kubeconfig_
	The service's kubeconfig, which *mysqlopctl install* writes. The group
	_mysqlop_ must be able to read it.

_/var/cache/mysqlop/api-servers.json_
	The addresses of the API servers, for a start while the configured one is
	down. It can be deleted.

_mysqlopd.service_
	The unit. It runs as the user _mysqlop_, with no capabilities, no home and a
	read-only file system. A kubeconfig's credential plugin inherits all that.

# ENVIRONMENT

*DBUS_SYSTEM_BUS_ADDRESS*
	Where the system bus is.

*NOTIFY_SOCKET*, *WATCHDOG_USEC*
	See *sd_notify*(3). The daemon is ready once it has read its settings,
	whether or not it has a kubeconfig or the API server answers. Its status
	line names such a problem, or else says whether the daemon leads and how
	many clusters are not healthy.

# JOURNAL FIELDS

In JSON they are _kind_, _namespace_, _name_, _reason_ and _caller_, beside
_time_, _level_ and _message_. No level logs a secret.

*MYSQLOP_KIND*, *MYSQLOP_NAMESPACE*, *MYSQLOP_NAME*
	The resource that a message is about.

*MYSQLOP_REASON*
	The reason of the Event that goes with it, such as _TopologyChanged_.

*MYSQLOP_CALLER*
	Who asked for a change over D-Bus.

# SIGNALS

*SIGHUP* makes the daemon read its settings again. If they are wrong, it logs
the faulty line and keeps the old settings.

*SIGTERM* and *SIGINT* make it release its Lease and exit.

# EXIT STATUS

0 after a signal, 1 if it cannot start, and 2 for a wrong setting.

# EXAMPLES

Start the service, now and at boot, and see how it is:

```
systemctl enable --now mysqlopd
systemctl status mysqlopd
```

Check a changed configuration, and apply it:

```
mysqlopd --check
systemctl reload mysqlopd
```

Log more for a while, and read what concerns the cluster _db_ in the namespace
_shop_:

```
systemctl service-log-level mysqlopd debug
journalctl -u mysqlopd MYSQLOP_NAMESPACE=shop MYSQLOP_NAME=db
```

# SEE ALSO

*mysqlopctl*(1), *mysqlopd.conf*(5), *com.example.MySQLOperator1*(5),
*mysqlop*(7), *mysqlop-agent*(8)
