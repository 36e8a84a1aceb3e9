mysqlop(7)

; SPDX-License-Identifier: Apache-2.0

# NAME

mysqlop - replicated MySQL on Kubernetes: the concepts

# DESCRIPTION

You describe a database as a Kubernetes resource, and mysqlop runs it: it makes
the pods and volumes, keeps replicas in step, fails over, takes backups and
applies changes. It has five programs.

*mysqlopd*(8)
	Runs the controllers, as a systemd service on a node or as a Deployment. Of
	several daemons, the one that holds the Lease leads, and the others stand
	by. A daemon keeps no state of its own.

*mysqlop-agent*(8)
	The first process of each member's pod, in the stock MySQL image. It starts
	and stops mysqld, and makes it a primary or a replica.

*mysqlop-router*(8)
	Optionally runs on the clients' nodes, and forwards their connections. It
	ends those to a member that is lost, and holds new ones during an election.

*mysqlop-backup*(8)
	Takes backups, archives binary logs, and restores.

*mysqlopctl*(1)
	Shows and controls all of it, through the daemon or the Kubernetes API.

# RESOURCES

*mysqlcluster*(5)
	A database server of one to nine members.

*mysqldatabase*(5), *mysqluser*(5)
	A database in a cluster, and an account with a Secret for its application.

*mysqlbackup*(5)
	One backup, scheduled or asked for.

*mysqloperation*(5)
	A switchover, promotion, restart, rebuild, drill or export, which runs once.

*rediscluster*(5), *webapp*(5), *application*(5)
	What may run beside the database. Their controllers are optional.

# CLUSTERS

A _member_ is a pod with a volume, named _NAME_-0, _NAME_-1 and so on. One is
the _primary_, which takes writes through Service _NAME_. The others are
_replicas_, and those that keep up with the primary serve reads through Service
_NAME_-ro. The password of root is in Secret _NAME_-secret.

A commit waits until half of the replicas, rounded up, have received it. The
write is then _acknowledged_, and the client gets OK. The cluster's _durability_
says what happens when too few replicas are up: under *Required* writes wait,
and under *Preferred* commits wait for fewer replicas, down to none. *Fsync* is
like *Required*, and replicas also sync their relay logs before they
acknowledge.

The _topology record_ in the cluster's status says who the primary is, and
changes only by compare-and-swap. When the replicas no longer hear the primary,
the daemon stops them from receiving, elects a replica that provably has every
acknowledged write, and moves the Service to that replica. That is a _failover_,
and needs a daemon and the API server. A _switchover_ is the same on request.
The old primary returns as a replica, without the commits that no replica
acknowledged.

These conditions describe a cluster's state, each with a reason:

*Ready*
	The cluster accepts writes, or as a standby serves reads.

*Healthy*
	All members are as specified.

*FailoverReady*
	The cluster would survive the loss of the primary's node.

*Following*
	A standby receives and applies its source's transactions.

*BackedUp*
	There is a current backup, and binary logs are being archived.

# PROMISES

. No acknowledged write is lost by anything that mysqlop does on its own. Where
  mysqlop cannot prove that a failover is safe, the cluster accepts no writes,
  and its status says why and names the command that accepts the loss.
. There is one writer. No primary acknowledges a write that the next primary
  lacks.
. A cluster heals by itself once enough members can reach each other again.
. The databases do not depend on the daemon. They keep serving while it is
  stopped.
. Data is erased only on request, or on a member that is rebuilt from another
  that has every acknowledged write.
. A cluster in which nothing changes causes no load: the daemon writes nothing
  to the API server but its Leases, and polls no member.

A client that gets an error, or no answer, for a commit must treat the outcome
as unknown.

# EXAMPLES

From the installed package to a database that survives the loss of a node:

```
sudo mysqlopctl install
kubectl apply -f my-db.yaml
mysqlopctl status my-db
```

where my-db.yaml is:

```
apiVersion: database.example.com/v1
kind: MySQLCluster
metadata:
  name: my-db
spec:
  replicas: 3
  storage: 20Gi
```

# SEE ALSO

*mysqlopctl*(1), *mysqlopd.conf*(5), *com.example.MySQLOperator1*(5),
*kubectl*(1)
