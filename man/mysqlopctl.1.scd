mysqlopctl(1)

; SPDX-License-Identifier: Apache-2.0

# NAME

mysqlopctl - show and control what mysqlop runs

# SYNOPSIS

*mysqlopctl* [_OPTIONS_] [_VERB_] [_ARGUMENTS_]

*kubectl mysqlop* [_OPTIONS_] [_VERB_] [_ARGUMENTS_]

# DESCRIPTION

*mysqlopctl* asks the *mysqlopd*(8) on this host, over the system bus or else
the user bus. Anyone may read that way, and for a change the caller must be root
or authorized by polkit. Where there is no daemon, with *--kubeconfig* or
*--context*, and as a plugin of *kubectl*(1), it asks the Kubernetes API with
the caller's own rights. The output is the same, except that only the daemon
knows a replica's lag. Verbs that read logs or data, or that install, always use
the caller's own rights.

A change is stored in Kubernetes before *mysqlopctl* starts to wait for it.
Ctrl-C and *--timeout* end the wait, and the change goes on. Results go to
standard output; progress, questions and errors to standard error.

_NAME_ is a MySQLCluster. _MEMBER_ is one of its pods, such as my-db-1.
_RESOURCE_ is _KIND_/_NAME_, or a name alone, which is looked for in each kind,
in the order given under *list* below.

# VERBS

## Looking

*status* [_RESOURCE_] [*-A*, *--all-namespaces*] [*-w*, *--watch*]
	The default verb. Shows the daemon, and then the cluster: whether it takes
	writes, whether it would survive losing its primary, its last backup, each
	member's node, role, lag and state, and recent events. Of a standby it also
	shows the source, and how far behind that it is. For anything wrong it
	gives the cause and a command to run next. Without _RESOURCE_ it shows a line
	for each RedisCluster, WebApp and Application, and for each cluster if there
	are several.

	*--watch* looks again every two seconds, until Ctrl-C or *--timeout*. A
	terminal is redrawn, and a pipe gets each report that differs from the last.

*list* [_KIND_] [*-A*, *--all-namespaces*]
	Lists *clusters* (the default), *redis*, *webapps*, *applications*,
	*databases*, *users*, *backups* or *operations*. The names that kubectl has
	for these kinds work too.

*show* _RESOURCE_ [*--property* _PROPERTY_]
	Prints every property as _Name_=_value_, or the bare value of one.

*events* _RESOURCE_
	Shows the last 100 Kubernetes Events of the resource, of its StatefulSet or
	Deployment, and of its members' pods and claims, oldest first.

*logs* _RESOURCE_|_MEMBER_ [*-f*, *--follow*] [*--lines* _N_] [*--since* _TIME_] [*--previous*]
	Shows the logs of a resource's pods, merged by time, or of one member. It
	takes the last 1000 lines of each pod unless *--lines* gives another number
	or *all*. *--since* takes a duration such as 10m, or a time in RFC 3339.
	*--previous* reads each container's last run. *--follow* goes on with new
	lines of those pods, also across their restarts. A cluster that is being
	restored or seeded, or has failed at that, shows the pod of that task, and
	with *--follow* each further try and then its members.

*logs* _NAME_ *--task* _TASK_ ...
	The same for the pods of a cluster's *archiver*, or of a *backup*, *drill*,
	*export*, *restore* or *seed*. The pod of a task that has ended is soon
	deleted, so use *--follow*, which waits for the next.

*sessions* _NAME_|_MEMBER_
	Lists the sessions of clients and scheduled events on the primary, or on a
	member: each with its ID, how long it has been in its statement or idle, the
	age of its open transaction, the sessions whose locks it waits for, and the
	start of its statement. *-o wide* adds the host, database and state. The keys
	of *-o json* are member, id, user, host, database, command, state, seconds,
	transactionSeconds (only in a transaction), blockedBy and statement.

*queries* _NAME_|_MEMBER_ [*--sort* _KEY_] [*--limit* _N_]
	Lists the 20 costliest statements since mysqld started on the primary, or on
	a member, with ? for their values and without mysqlop's own. _KEY_ is *total*
	time (the default), *mean* time, *calls* or rows *examined*. _N_ is at most
	10000. The keys of *-o json* are member, database, digest, statement, calls,
	errors, totalMicroseconds, meanMicroseconds, maxMicroseconds,
	lockMicroseconds, rowsExamined, rowsSent, rowsAffected, callsWithoutIndex and
	lastSeen.

*report* [_NAME_] [*--file* _FILE_]
	Writes one .tar.gz for a support request, on a cluster or on all in the
	namespace: their Kubernetes objects, Events and logs, and each member's
	settings, counters, sessions and costliest statements. It has names and
	addresses, but no secret and no row. What cannot be read is named on standard
	error and in summary.txt, and does not change the exit status. _FILE_ must
	not exist, and is by default mysqlop-report-_DATE_-_TIME_.tar.gz.

*sessions*, *queries*, *kill* and the members' part of *report* need the same
rights as *sql*, and work while clients have used up max\_connections.

## Changing

*switchover* _NAME_ [*--to* _MEMBER_]
	Makes a replica the primary, losing nothing. Without *--to*, the daemon
	chooses the most suitable replica. It first waits for long writes, for up to
	spec.failover.switchoverWait, and returns once the Service leads to the new
	primary. Clients of the old primary are disconnected.

*promote* _MEMBER_ *--accept-data-loss*
	Makes a member the primary with the data that it has. This is for a cluster
	that accepts no writes because it waits for members that will not return.
	Acknowledged writes that only those members have are lost. The command
	cannot stop an unreachable primary from accepting writes, so make sure first
	that the old primary is off. It asks for confirmation, and without a
	terminal it needs *--yes*.

*cutover* _NAME_ [*--accept-data-loss*]
	Opens a standby to writers, once its source is read-only and all of it has
	been applied, and returns once the Service leads to the open primary. It
	shows what it waits for, and fails after 30 seconds of that, unless the
	cluster is applying a backlog. Only a cutover that is reported as failed
	leaves the source free to take writes again: after Ctrl-C or *--timeout* it
	goes on. *--accept-data-loss* is for a source that is gone, whose last writes
	are then lost. A source that is seen to take writes still stops the cutover.
	That option asks for confirmation, and without a terminal it needs *--yes*.

*demote* _NAME_
	Closes a cluster to writers, losing nothing, and makes it a standby of its
	spec.source. It first waits for long writes, as *switchover* does. On a
	terminal it asks for confirmation.

*restart* _NAME_ [*--member* _MEMBER_]
	Restarts the members one at a time, the primary last and after a switchover,
	or only the member that is named.

*rebuild* _MEMBER_
	Deletes a member's pod and volume, and fills a new volume by a clone. This
	also replaces a member whose node is gone for good. The daemon refuses
	unless another member provably has every acknowledged write. On a terminal
	it asks for confirmation.

*scale* _RESOURCE_ _N_
	Sets spec.replicas of a MySQLCluster (1 to 9), a RedisCluster, or a WebApp
	that has no autoscaling, and waits until that many pods run.

*pause* _NAME_
	Stops the daemon from changing the cluster or failing it over, by the
	annotation database.example.com/paused. Status is still reported.

*resume* _NAME_
	Removes that annotation. It fails if spec.paused is set.

*stop* _NAME_
	Sets spec.stopped, and waits until no member runs. The volumes stay. On a
	terminal it asks for confirmation.

*start* _NAME_
	Removes spec.stopped, and waits until the cluster is healthy.

*reconcile* _RESOURCE_
	Makes the leading daemon reconcile the resource now instead of after its
	back-off, by setting the annotation database.example.com/reconcile. For a
	MySQLOperation, name its cluster.

*kill* _NAME_|_MEMBER_ _ID_ [*--query*]
	Ends a session on the primary, or on a member, and rolls back its
	transaction. *--query* ends only the statement that it runs. Each member
	numbers its own sessions. Those of the agent, of replication and of the
	server itself are refused.

*switchover*, *promote*, *cutover*, *demote*, *restart* and *rebuild* each create
a *mysqloperation*(5) and wait for it.

## Data

*credentials* _NAME_ [*--user* _USER_] [*--key* _KEY_]
	Shows the hosts, port, password and URI of root, or with *--user* of that
	MySQLUser. *--key* prints one value and nothing else, byte for byte unless
	on a terminal: type, host, readHost, port, username, password, database, uri,
	ca.crt or public-key.pem. It reads the Secrets with your own Kubernetes
	rights.

*sql* _NAME_ [_STATEMENT_] [*--database* _DATABASE_]
	Runs the mysql client in the primary's pod, as root: on your terminal, or
	with the statement, or else with standard input. It stops at the first error
	of a script. You need get and create on pods/exec, and no password leaves
	the pod. Give a statement that holds a secret on standard input. If there is
	no connection left for root, it says so, and logs in through the
	administrative port as mysqlop-console, which has root's privileges.

*import* _NAME_ [_FILE_] [*--database* _DATABASE_] [*--partial*] [*--enable-events*] [*--literal-grants*]
	Loads a dump so that it replicates. _FILE_ is the output of mysqldump or
	mariadb-dump, plain or compressed with gzip, zstd, xz, bzip2, lz4 or zip, or
	a folder from mydumper or MySQL Shell. Without it, standard input is read. A
	file or folder is checked to its end before anything is loaded. You need the
	same rights as for *sql*.

	It leaves out statements about GTIDs and replication, settings that root may
	not make, and MySQL's own databases, and converts tables to InnoDB. The
	dump's accounts are created with their password hashes and the grants that
	root can give, but no existing account is changed. Any other missing definer
	becomes a locked account with privileges on the imported databases only. The
	command ends with a list of what it changed or left out.

	A dump of one database goes into the database that it names, or into
	*--database*. *--partial* accepts a dump that lacks its last lines. Events
	stay disabled, unless *--enable-events* asks for those that were enabled.
	*--literal-grants* says that the dump's server had partial_revokes on, so
	that the database names in its grants are not patterns.

## Backups

*backup* _NAME_
	Creates a *mysqlbackup*(5), and waits until it is verified and stored.

*backups* _NAME_
	Shows each backup, the spans of time that can be restored, and the store. It
	says so if the only copy is on this site, and exits with 3 unless the
	cluster is backed up. It reads the list from the store if the caller may
	exec in the archiver's pod. Otherwise, and for a cluster that is gone, it
	shows the MySQLBackups.

*verify* _NAME_ [*--backup* _BACKUP_]
	Runs a drill: restores from the store alone on scratch space, replays the
	archive, and checks the result. It proves the newest backup and reads the
	rest of the store, or proves only _BACKUP_. It prints what was checked, and
	exits with 1 if the drill fails. The drill is a *mysqloperation*(5) that
	needs no primary, and neither waits for other operations nor delays them.

*restore* _NAME_ *--as* _NEW_ [*--time* _TIME_ | *--before-gtid* _GTID_] [*--backup* _BACKUP_]
	Creates the cluster _NEW_ with the settings of _NAME_ and the data in its
	store, and waits until it takes writes. By default that is the latest point.
	*--time* takes RFC 3339 with any offset, and *--before-gtid* stops just
	before a transaction. *--backup* starts from that backup, and without either
	of those options replays no binary logs on it. _NAME_ is left as it is.
	If the restore fails, the exit status is 1, and _NEW_ stays, to be corrected
	or deleted.

*restore* _NAME_ *--as* _NEW_ [*--replicas* _N_] [*--storage* _SIZE_] [*--with-backups*] ...
	*--replicas* and *--storage* give _NEW_ another number of members, and another
	size of volume, such as 20Gi. _NEW_ takes no backups unless *--with-backups*
	is given, which is what a cluster that replaces _NAME_ needs.

*restore* _NAME_ *--as* _NEW_ *--store* _STORE_ [*--source-id* _ID_] [*--key-secret* _SECRET_] ...
	The same from a store alone, with default settings if _NAME_ is gone.
	_STORE_ is volume:_CLAIM_, or
	s3://_BUCKET_/_PREFIX_?credentialsSecret=_SECRET_ with any of
	&endpoint=_URL_, &region=_REGION_, &caSecret=_SECRET_, &proxy=_URL_ and
	&pathStyle=true. _ID_, the name of a cluster's folder in the store, is needed
	where the store holds several clusters. *--key-secret* names the Secret with
	the key of an encrypted store, in place of that of _NAME_.

*export* _NAME_ *--database* _DATABASE_ [*--table* _TABLE_]... [*--time* _TIME_ | *--before-gtid* _GTID_] [*--backup* _BACKUP_]
	Writes the database, or only those tables and views, as they were at that
	point, which is chosen as for *restore*. The dump goes to standard output,
	which must not be a terminal, and *import* loads it. The data is restored on
	a scratch volume, which is deleted when the command ends, also after Ctrl-C.
	It exits with 0 only if the dump is complete. It needs the caller's own
	rights to create and delete a *mysqloperation*(5), and to exec in its pod.

*transactions* _NAME_ [*--since* _TIME_] [*--until* _TIME_] [*--grep* _TEXT_]
	Lists the archived transactions with their GTIDs, for *--before-gtid*. _TIME_
	is RFC 3339, or a duration before now; the default is the last hour. It needs
	the caller's own right to exec in the archiver's pod.

## Setting up

*install* [*--controllers* _LIST_] [*--server* _URL_] [*--root* _DIRECTORY_]
	Applies the CRDs and RBAC that are built into this program, and writes a
	kubeconfig for the daemon on this host, which has only those rights. Run it
	again after an upgrade. It asks before it replaces a kubeconfig that it did
	not write for this server, or a CRD that is not mysqlop's or is newer.

	*--controllers* takes *mysql* (the default), *redis*, *webapp* and
	*application*, with commas between, or *all*. *--server* is the address at
	which the daemon reaches the API server, if that differs from the address
	that you use. *--root* is put in front of each path under FILES.

*install* *--in-cluster* [*--controllers* _LIST_] [*--image* _IMAGE_]
	Writes no file. It adds the webhooks and a Deployment of two daemons on
	different nodes, or of one where only one node takes pods, and waits until
	they run.

*install* *--print-kubeconfig* [*--server* _URL_]
	Prints the daemon's kubeconfig, for a further host, and applies no CRD or
	RBAC. Its token lasts until Secret mysqlopd-token in namespace
	mysqlop-system is deleted.

*uninstall* [*--controllers* _LIST_] [*--root* _DIRECTORY_]
	Removes what *install* made, except for the namespace; with *--controllers*,
	only those controllers' CRDs and RBAC. It refuses while there is any
	resource of those kinds other than a MySQLOperation. It asks for
	confirmation, and without a terminal it needs *--yes*.

*manifests* [*--controllers* _LIST_] [*--in-cluster*] [*--image* _IMAGE_]
	Prints what *install* would apply. It needs no Kubernetes.

*images* [_FILE_...] [*--image* _IMAGE_]
	Lists every image that a site without a registry must import: mysqlop's own,
	the default MySQL, and those of the resources in these manifests, or else of
	those that exist. *-o wide* says what needs each image.

*doctor* [*--controllers* _LIST_] [*--image* _IMAGE_]
	Checks the daemon, your access, the CRDs, the daemon's rights, the storage
	class, the images on each node and this host's route to the members, and says
	how to fix each. It also names the nodes that a failover needs, and the
	clusters that are not FailoverReady, have tables with no usable key, or have
	no router, and says how each standby follows its source. Only a failed
	check changes the exit status. It changes nothing.
	Like *images*, it looks in every namespace unless *-n* names one.

*help* [_VERB_]
	Shows a summary, or a verb's own options.

# OPTIONS

*-n*, *--namespace* _NAMESPACE_
	The default is the first namespace that the daemon is confined to, or that
	of the kubeconfig context, and otherwise "default".

*--kubeconfig* _FILE_
	Go to the Kubernetes API with this file, even if there is a daemon.

*--context* _CONTEXT_
	Go to the Kubernetes API with this context of the kubeconfig.

*-o*, *--output* *json*|*yaml*|*wide*
	*wide* adds columns, and never shortens a name to fit the terminal. As
	*json* or *yaml*, *status* gives an object with "daemon", "clusters" and
	"resources", and "events" where it shows a single resource; *show* and a
	change give the resource or the operation; and a verb that lists gives an
	array, except that *logs --follow* gives an object for each line. Later
	releases only add keys.

*--no-block*
	Return as soon as the change is stored.

*--timeout* _DURATION_
	Stop waiting after this long, such as 30s or 5m. A plain number is seconds.
	By default, or with 0, a change is awaited without limit. A single request
	gets at most 20 seconds.

*-y*, *--yes*
	Do not ask for confirmation.

*--no-pager*
	Do not start a pager for output that is taller than the terminal.

*--no-legend*
	Leave out the headings of tables.

*-h*, *--help*
	The same as *help*.

*--version*
	Show the version.

# EXIT STATUS

*0*
	Fine.

*1*
	Failed, refused or timed out.

*2*
	A mistake on the command line.

*3*
	From *status*: something that it shows is not Ready and Healthy, or its status
	is older than its spec, or a standby does not follow its source, or no daemon
	watches Kubernetes. FailoverReady,
	BackedUp and a disabled Application do not count. From *doctor*: a check
	has failed. From *backups*: the cluster is not backed up.

*4*
	No such cluster, resource, member or session.

After Ctrl-C it dies of SIGINT, which a shell reports as 130.

# ENVIRONMENT

*DBUS_SYSTEM_BUS_ADDRESS*, *DBUS_SESSION_BUS_ADDRESS*
	Where to look for the daemon.

*KUBECONFIG*
	As for *kubectl*(1).

*MYSQLOP_PAGER*, *PAGER*
	The pager and its arguments; by default *less*(1). An empty one means none.

*NO_COLOR*
	If not empty, a terminal gets no colour. A pipe never does.

# FILES

With no *KUBECONFIG* and no ~/.kube/config, the first of these that the caller
can read is the kubeconfig:

```
/etc/rancher/k3s/k3s.yaml                              k3s
/var/lib/k0s/pki/admin.conf                            k0s
/etc/rancher/rke2/rke2.yaml                            RKE2
/var/snap/microk8s/current/credentials/client.config   MicroK8s
/var/lib/microshift/resources/kubeadmin/kubeconfig     MicroShift
/etc/kubernetes/admin.conf                             kubeadm
```

*install* writes /etc/mysqlop/kubeconfig, which root and the group mysqlop may
read.

# EXAMPLES

Set up a node of k3s, and check it:

```
sudo mysqlopctl install
sudo mysqlopctl doctor
```

Move the primary off a node before working on it:

```
mysqlopctl switchover my-db --to my-db-1
```

Print the primary's name, in two ways:

```
mysqlopctl show my-db --property Primary
mysqlopctl status my-db -o json | jq -r '.clusters[0].primary'
```

See what happened around a failover:

```
mysqlopctl events my-db
mysqlopctl logs my-db --since 10m
```

End a statement that blocks others on a replica:

```
mysqlopctl sessions my-db-1
mysqlopctl kill my-db-1 4711 --query
```

Check everything from a monitoring script:

```
mysqlopctl status -A >/dev/null || echo "needs attention"
```

# SEE ALSO

*mysqlop*(7), *mysqlcluster*(5), *mysqlopd*(8), *kubectl*(1), *busctl*(1)
