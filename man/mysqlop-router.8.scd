mysqlop-router(8)

; SPDX-License-Identifier: Apache-2.0

# NAME

mysqlop-router - forward the connections of a node's clients to a MySQLCluster

# SYNOPSIS

*mysqlop-router* [*--ca-file* _FILE_] [*--state-dir* _DIRECTORY_]

*mysqlop-router* *--version* | *--help*

# DESCRIPTION

*mysqlop-router* is a TCP forwarder that runs on the nodes of a cluster's
clients. *mysqlopd*(8) creates its pods for each *mysqlcluster*(5) that sets
*spec.router.enabled*; nobody needs to start it by hand.

The router listens to every member's agent, and obeys the topology record with
the highest epoch. It resets the connections to a primary that has been deposed,
and to any member whose host has not answered for 5 seconds. While no member can
take a new connection, it holds the connection for up to 30 seconds.

It needs no daemon and no Kubernetes token, and needs DNS only until it has found
one member. It never parses what it forwards, so TLS runs from the client to
*mysqld*, which sees the router's address as the client's.

# OPTIONS

*--ca-file* _FILE_
	The CA that has signed the agents' certificates. It is read again for each
	connection to an agent. The default is _/etc/mysqlop/ca.crt_.

*--state-dir* _DIRECTORY_
	Where the router keeps the members' addresses and the highest epoch, for its
	next start. The default is _/var/lib/mysqlop-router_.

# ENVIRONMENT

*MYSQLOP_MEMBERS*
	A name that resolves to the members' addresses. It is required.

# PORTS

Each is open on every address, IPv4 and IPv6.

*3306*
	Leads to the primary.

*3307*
	Leads to the current replica with the fewest connections, or to the primary
	if there is none.

*9104*
	Plain HTTP: _/metrics_, _/healthz_, and _/readyz_. The router is ready once it
	has heard a member, and until it has heard none for 30 seconds.

The router connects to ports 3306 and 9444 of the members.

# SIGNALS

*SIGTERM*
	Accept connections for 5 seconds more, and then close each connection that
	has been quiet for a second after an answer. From 10 seconds on, also close
	a connection in place of forwarding its next request. Exit when no
	connection is left, or after 25 seconds.

*SIGINT*
	Reset all connections, and exit at once.

# EXIT STATUS

0 after a signal, 1 after a fatal error, and 2 for wrong arguments.

# EXAMPLES

Read the metrics of a router through the API server:

```
kubectl get --raw /api/v1/namespaces/shop/pods/POD:9104/proxy/metrics
```

# SEE ALSO

*mysqlop-agent*(8), *mysqlopd*(8), *mysqlcluster*(5), *mysqlop*(7)
