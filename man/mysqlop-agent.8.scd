mysqlop-agent(8)

# NAME

mysqlop-agent - run one member of a MySQLCluster or a RedisCluster

# SYNOPSIS

*mysqlop-agent* *run*

*mysqlop-agent* *redis* _SERVER_ _CONFIG_ [_OPTION_...]

*mysqlop-agent* *install* _FROM_ _TO_

*mysqlop-agent* *--version* | *--help*

# DESCRIPTION

*mysqlop-agent* is the first process of each member's container, in the stock
MySQL image. It initialises, starts, stops, clones and rewinds one *mysqld*, and
makes it a primary or a replica as the cluster's topology record says.
*mysqlopd*(8) creates the pods that run it; nobody needs to start the agent by
hand.

The agent has no Kubernetes token. The daemon connects to the agent, sends the
topology record, and reads the agent's reports. The agent keeps the latest
record on the volume, so a member that restarts while there is no daemon resumes
its role.

Its log and the error log of *mysqld* go to standard error, and slow queries to
standard output. Values are left out of both, unless *spec.config.logValues* is
set.

# COMMANDS

*run*
	Run the member until SIGTERM or SIGINT.

*redis* _SERVER_ _CONFIG_ [_OPTION_...]
	Start a member of a RedisCluster: check the append-only files and
	_nodes.conf_ in _/data_, repair them, and execute _SERVER_ with the other
	arguments. Damaged files are kept in _/data/damaged_. A master that has lost
	writes which a replica may have waits until *mysqlopd*(8) has decided
	whether that replica takes over. The rest of this page is about *run*.

*install* _FROM_ _TO_
	Copy the agent, with its loader and libraries, from one directory to
	another. The pod's init container does this, since the MySQL image's own
	libraries are older.

*--version*, *--help*
	Show the version, or the commands.

# PORTS

*3306*
	MySQL, for clients.

*9081*
	_/healthz_ and _/readyz_, for the kubelet. _/healthz_ checks only the agent,
	so a long crash recovery or clone never gets the pod killed.

*9104*
	_/metrics_, for Prometheus: role, lag, backlog, connections, queries, buffer
	pool and volume. It is plain HTTP, and holds no data and no names of users or tables.
	While *mysqld* does not answer, _mysqlop_mysql_up_ is 0, and what the agent
	knows by itself is still served. A scrape delays no report and no probe.

*9443*
	The daemon and the other agents, with mutual TLS.

*9444*
	TLS without client certificates. Routers read from it who the primary is,
	and whether this member takes writers or readers.

*33062*
	MySQL, for replication and cloning. It stays reachable when clients have
	used up _max_connections_.

# ENVIRONMENT

*MYSQLOP_MEMBER*, *MYSQLOP_POD*, *MYSQLOP_ADDRESS*
	The pod's name, UID and IP address.

*MYSQLOP_PEER_DOMAIN*
	The DNS domain under which the other members' pod names resolve.

*MYSQLOP_SETTINGS*
	The options of *mysqld*, as a JSON object.

*MYSQLOP_MEMORY_REQUEST*
	The bytes that *mysqld* is sized for if the container has no memory limit.

# FILES

_/var/lib/mysql/data_
	The data directory, on the member's volume.

_/var/lib/mysql/tmp_
	Temporary files, removed before each start of *mysqld*.

_/var/lib/mysql/mysqlop/state.json_
	The agent's persistent state, such as the latest topology record. Never edit
	it, or copy it to another volume.

_/var/lib/mysql/mysqlop/settings.json_
	The options that *mysqld* has accepted, and those that were last in force.

_/var/lib/mysql/mysqlop/rewound_
	Transactions that were cut off the binary log of a former primary, because
	the new primary lacks them. None was acknowledged.

_/etc/mysqlop_
	The member's certificate and passwords, from the cluster's Secrets.

_/etc/mysqlop-init_
	The keys of the ConfigMap and the Secret in *spec.init*, which a new
	cluster's primary runs once as SQL.

_/var/run/mysqld/my.cnf_
	The options that *mysqld* was started with.

# SIGNALS

*SIGTERM* and *SIGINT* make the agent stop *mysqld* and exit. A primary first
gives the daemon up to 15 seconds to move its role to a replica.

*mysqld* itself ignores a stop signal from anyone but the agent, because its
clean shutdown answers OK to commits that no replica has.

# EXIT STATUS

0 after a signal, 1 after a fatal error, and 2 for a wrong command.

# EXAMPLES

Read the log of the member _db-0_ in the namespace _shop_:

```
kubectl logs -n shop db-0
```

See which version of the agent it runs:

```
kubectl exec -n shop db-0 -- /mysqlop/ld.so \\
    --library-path /mysqlop/lib /mysqlop/mysqlop-agent --version
```

Read its metrics through the API server:

```
kubectl get --raw /api/v1/namespaces/shop/pods/db-0:9104/proxy/metrics
```

# SEE ALSO

*mysqlopd*(8), *mysqlopctl*(1), *mysqlop*(7)
