com.example.MySQLOperator1(5)

# NAME

com.example.MySQLOperator1 - the D-Bus interface of mysqlopd

# DESCRIPTION

*mysqlopd*(8) owns the name _com.example.MySQLOperator1_ on the system bus.
Below, _P_ stands for _/com/example/MySQLOperator1_, and the names of
interfaces, errors and actions leave out _com.example.MySQLOperator1_ at their
front. The parts of a path are escaped as by *sd_bus_path_encode*(3).

Anyone may read. For a change, the caller must be root or authorized by
*polkit*(8). The change is made with the daemon's Kubernetes rights; an Event
records who asked. No secret crosses the bus. A standby daemon answers just as
the leader does.

_P_ has an ObjectManager for all the objects, and properties signal their
changes. A string that is unknown is empty, and times are in RFC 3339. Later
releases may add keys to any *a{sv}*.

# THE .Manager INTERFACE

This interface is at _P_. Where a method takes a _namespace_ to list, "" means
all.

*Version*, *Identity* (s)
	The daemon's version, and its name in the Lease.

*Leader* (s), *Leading* (b)
	Who holds the Lease, and whether this daemon does.

*Server* (s), *Namespaces* (as)
	The API server, and the namespaces that are watched; none means all.

*Synced* (b)
	The daemon has listed the clusters from the API server.

*Problem* (s)
	Why the daemon cannot work with Kubernetes just now.

*ListClusters*(s _namespace_) -> aa{sv}
	Every property of each cluster.

*GetCluster*(s _namespace_, s _name_) -> o
	A cluster's object.

*ListResources*(s _kind_, s _namespace_) -> aa{sv}
	Every property of each resource of a kind other than MySQLCluster, such as
	RedisCluster, or with "" of all those kinds.

*GetResource*(s _kind_, s _namespace_, s _name_) -> o
	Such a resource's object.

*ListJobs*(s _namespace_) -> aa{sv}
	Every property of each job that has not ended.

*GetJob*(s _kind_, s _namespace_, s _name_) -> a{sv}
	The same for one job, also after it has ended. The answer comes from the API
	server, so a job that has just been asked for is found.

*Restore*(s _namespace_, s _name_, a{sv} _options_) -> s
	Creates the cluster _name_ from a backup, and returns that name. The options
	are strings unless marked, and mean what those of *mysqlopctl restore* do.
	The new cluster gets the spec of *Cluster*, apart from *Replicas* (u) and
	*Storage*, and takes no backups unless *WithBackups* (b) is true. The data
	comes from that cluster's store, or else from *Store*, where *SourceID*
	chooses among several clusters. *KeySecret* opens an encrypted store.
	*Backup*, *Time* or *BeforeGTID* chooses the point.

*Reload*()
	Reads the settings again, and fails if they are wrong.

*JobNew*(o _job_, s _kind_, s _namespace_, s _name_)
	A signal: a job has appeared.

*JobRemoved*(o _job_, s _kind_, s _namespace_, s _name_, s _result_, s _message_)
	A signal: a job has ended. The result is *Succeeded*, *Failed* or *Deleted*.

# THE .Cluster INTERFACE

Each MySQLCluster is at _P_/cluster/_NAMESPACE_/_NAME_.

*Namespace*, *Name*, *Created* (s)
	The cluster's namespace, name and time of creation.

*Phase*, *Primary* (s)
	As in its status. The phase is *Terminating* during deletion.

*Version*, *Durability* (s), *Replicas* (u), *Paused*, *Stopped* (b)
	What the spec asks for, with defaults filled in.

*ReadyReplicas* (u)
	Ready members, the primary included.

*Current*, *Healthy* (b)
	*Current* means that the status describes the latest spec. *Healthy* means
	that, in addition, the conditions Ready and Healthy are true, and on a standby
	Following too.

*LastBackup*, *RestorableFrom* (s)
	The time of the last good backup, and the earliest time that can be
	restored.

*LastDrill* (s), *DrillRestoreUSec* (t)
	When a drill last restored the backups, and how long that restore took.
	Empty and 0 before the first.

*Images* (as)
	The images that its pods need.

*Standby* (b), *Source* (a{sv})
	Whether the cluster is a standby; and Host, State and Message as in its
	status.source, which are empty without one. Source also has LagUSec where a
	standby's lag is known. Lag is read live, and raises no signal.

*Seed* (a{sv})
	Phase, Method, Stage, Message and Notes as in its status.seed, which are
	empty without one, and Percent where that is known.

*Router* (a{sv})
	Serving, SameNode, Replicas, ReadyReplicas and Message, as in its status.
	Message is empty for a cluster without routers.

*TablesWithoutKey* (a{sv})
	Count, and the Names of the ten largest.

*Conditions* (aa{sv})
	Type, Status, Reason and Message.

*Members* (aa{sv})
	Name, Node, Role, Version, Ready, Lagging and Message, and LagUSec for a
	replica whose agent this daemon is connected to. Lag is read live, and
	raises no signal.

*Switchover*(s _member_) -> s
	Moves the primary, and loses nothing. With "" the daemon chooses the member.
	This method and the next five return the name of a MySQLOperation.

*Promote*(s _member_, b _accept_data_loss_) -> s
	Makes the member primary even if it lacks acknowledged writes.

*Cutover*(b _accept_data_loss_) -> s
	Opens a standby to writers, once its source is read-only and all of it has
	been applied. With true it goes on without a source that is gone.

*Demote*() -> s
	Closes the cluster to writers, and makes it a standby of its spec.source.

*Rebuild*(s _member_) -> s
	Erases a replica's volume, and fills a new one by a clone.

*Restart*(s _member_) -> s
	Restarts the member, or with "" each in turn.

*Backup*() -> s
	Takes a backup, and returns the name of the MySQLBackup.

*Verify*(s _backup_) -> s
	Runs a drill of that backup, or with "" of the newest, and returns the name
	of a MySQLOperation.

*Pause*(), *Resume*(), *Stop*(), *Start*(), *Scale*(u _replicas_)
	Each returns once the change is stored.

*Reconcile*()
	Makes the leading daemon reconcile the cluster now.

*GetOperation*(s _name_) -> a{sv}
	Namespace, Name, Cluster, Type, Member, Phase and Message.

*ListBackups*() -> aa{sv}
	Its MySQLBackups, as *ListResources* gives them.

*ListEvents*() -> aa{sv}
	The newest 100 Events about it and its pods, oldest first: Time, Type,
	Reason, Kind, Name, Message and Count.

# THE .Resource INTERFACE

Each RedisCluster, WebApp, Application, MySQLDatabase, MySQLUser, MySQLBackup
and MySQLOperation is at _P_/resource/_KIND_/_NAMESPACE_/_NAME_.

*Kind*, *Namespace*, *Name*, *Created*, *Phase* (s)
	As for a cluster.

*Replicas*, *ReadyReplicas* (u), *Current*, *Healthy* (b), *Conditions* (aa{sv})
	Likewise.

*Cluster* (s)
	The MySQLCluster that it belongs to, if any.

*Message* (s)
	What is wrong, or how it ended.

*Details* (a{sv})
	The properties that are particular to its kind.

*Scale*(u _replicas_)
	For a RedisCluster or a WebApp.

*Reconcile*(), *ListEvents*() -> aa{sv}
	As for a cluster. A MySQLOperation cannot be reconciled.

# THE .Job INTERFACE

An operation, a backup or a restore is at _P_/job/_KIND_/_NAMESPACE_/_NAME_
until it ends, whoever asked for it. The kind is MySQLOperation, MySQLBackup, or
for a restore MySQLCluster. A job is stored in Kubernetes, and continues if the
daemon exits.

*Kind*, *Namespace*, *Name*, *Created*, *Cluster*, *Member* (s)
	The job's resource, and the cluster and member that it acts on.

*Type* (s)
	*Switchover*, *Promote*, *Cutover*, *Demote*, *Rebuild*, *Restart*, *Verify*,
	*Export*, *Backup* or *Restore*.

*Phase*, *Reason*, *Message* (s)
	*Pending*, *Running*, *Succeeded* or *Failed*; and the step that the job is
	at, as a reason and as a sentence.

*Progress* (u)
	In percent: 0 while pending, at least 1 while running, and 100 after success.
	It counts the members of a restart and the steps of a rebuild, and is no
	estimate of time.

*RequestedBy* (s)
	Who asked, if they did so over a bus.

# LOGGING

_/org/freedesktop/LogControl1_ has *org.freedesktop.LogControl1*(5), with
*LogLevel*, *LogTarget* and *SyslogIdentifier*. The targets are those of
*--log-target*. What is set lasts until the next reload.

# POLKIT ACTIONS

By default each needs an admin's password. A rule can look up _kind_,
_namespace_, _name_ and _member_, and for a restore _source_, the cluster whose
data it copies; _source_ is empty if the request names a store.

*.switchover*, *.promote*, *.rebuild*, *.restart*, *.backup*, *.verify*, *.restore*
	The method of that name.

*.cutover*, *.force-cutover*, *.demote*
	*Cutover* with false, *Cutover* with true, and *Demote*.

*.scale*, *.reconcile*
	Likewise, for any kind.

*.pause*, *.stop*
	Also *Resume* and *Start*.

*.manage-daemon*
	*Reload*, and setting *LogLevel* or *LogTarget*.

# ERRORS

*.NoSuchCluster*, *.NoSuchMember*, *.NoSuchOperation*
	The cluster, member or operation does not exist.

*.NoSuchResource*, *.NoSuchJob*
	Likewise.

*.NoSuchKind*
	The daemon runs no controller for the kind, or cannot watch that kind.

*.NotConfigured*
	The daemon is waiting for a kubeconfig. The message says what to do.

*.NotSynced*
	The daemon has not yet listed the resources from the API server, or is
	reconnecting.

*.NotWatched*
	The daemon is confined to other namespaces.

*.AlreadyExists*
	The name for a restore is taken.

*.Overruled*
	*Resume* of a cluster that has _spec.paused_.

*.BadConfig*
	*Reload* has kept the old settings. The message names the line.

*.KubernetesFailed*
	The API server refused or did not answer; the message says which.

Of the standard errors, *InteractiveAuthorizationRequired* means that an admin's
password would do, and *AccessDenied* that it would not, or that there is no
polkit. *NotSupported* is for a kind that cannot be scaled or reconciled.
*LimitsExceeded* means that 4 reads or 32 changes are waiting for the API
server, or that 4 of the caller's changes, or 32 in all, are waiting for polkit.
Of the changes that wait for the API server, a user other than root can have 16.

# EXAMPLES

List the objects, and read a property of the cluster _db_ in the namespace
_shop_:

```
busctl tree com.example.MySQLOperator1
busctl get-property com.example.MySQLOperator1 \\
    /com/example/MySQLOperator1/cluster/shop/db \\
    com.example.MySQLOperator1.Cluster Primary
```

Switch over, and see what is under way:

```
busctl call com.example.MySQLOperator1 \\
    /com/example/MySQLOperator1/cluster/shop/db \\
    com.example.MySQLOperator1.Cluster Switchover s db-1
busctl --json=pretty call com.example.MySQLOperator1 \\
    /com/example/MySQLOperator1 \\
    com.example.MySQLOperator1.Manager ListJobs s shop
```

Make _db-copy_, with the settings of _db_ and the latest data in the volume
_db-backups_:

```
busctl call com.example.MySQLOperator1 /com/example/MySQLOperator1 \\
    com.example.MySQLOperator1.Manager \\
    Restore 'ssa{sv}' shop db-copy 2 Cluster s db Store s volume:db-backups
```

Let the group _dba_ switch over in that namespace, and do nothing else, with
_/etc/polkit-1/rules.d/50-dba.rules_:

```
polkit.addRule(function (action, subject) {
    if (action.id == "com.example.MySQLOperator1.switchover" &&
        action.lookup("namespace") == "shop" &&
        subject.isInGroup("dba"))
        return polkit.Result.YES;
});
```

# SEE ALSO

*mysqlopd*(8), *mysqlopctl*(1), *busctl*(1), *polkit*(8)
