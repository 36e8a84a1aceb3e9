mysqlop-backup(8)

# NAME

mysqlop-backup - back up, archive and restore a MySQLCluster

# SYNOPSIS

*mysqlop-backup* _VERB_ [_OPTION_...]

# DESCRIPTION

*mysqlopd*(8) runs this program in the pods that take a backup, archive binlogs
and restore. It needs no access to Kubernetes. Its environment names a store,
which is a directory or an S3 bucket. Each cluster has a folder there, named by
its _source ID_. On this page, a _source_ is one such folder.

*list*, *keys*, *transactions*, *decrypt* and *restore* need nothing but the
store and its keys, so they also work on a machine of your own. See *EXAMPLES*.

# VERBS

*snapshot*
	Clones a replica, or the primary if there is none, starts *mysqld* on the
	copy and opens each table, checks every InnoDB page, and streams the copy to
	the store. If the copy is damaged, it backs up the next member instead,
	checks all the other members too, and names the damaged members in the
	result's _damagedMembers_. If the store already has a good backup of the
	same name, that backup is reported as the result, and never replaced.
	Unfinished backups of the source are removed first, so do not run two
	snapshots at once.

*archive*
	Stores each transaction that a writable primary has committed, across
	failovers, and prunes the store. It serves its status, and a store that is a
	directory, on port 9443 with mutual TLS. It runs until SIGTERM.

*restore*
	Makes _/var/lib/mysql/restored/data_ from a backup and the archive, with the
	*mysqld* in *$PATH*. The folder appears only once everything has been
	checked, and a run that is interrupted starts over.

*seed*
	Makes the same folder from the running server in *MYSQLOP_UPSTREAM*, by a
	clone or a parallel dump, and needs no store. It first checks that server,
	and names all obstacles with the reason _SourceUnfit_. After an interruption
	it keeps a complete clone, or the complete tables of a dump, from
	_/var/lib/mysql/seeding_. It serves its progress on port 9443.

*drill* [*--all*]
	Restores the newest backup, or *MYSQLOP_BACKUP*, below
	_/var/lib/mysqlop-scratch_, and replays the archive on it. Then it restores
	an earlier backup up to the same transactions, and compares the tables'
	checksums. With *--all*, or once it has met damage, it reads all other
	objects too. It records its findings in the store, so do not run two at
	once. A fault gives the reason _DrillFailed_.

*export*
	Recovers the data as *restore* does, but below _/var/lib/mysqlop-scratch_,
	and keeps *mysqld* running on it for *dump*. It removes the data and exits
	once no dump has written anything for *MYSQLOP_EXPORT_IDLE*.

*dump* *--database* _NAME_ [*--table* _NAME_]... [*--json*]
	Waits until an *export* with the same _/tmp_ has recovered its data, and
	writes the database or those tables to standard output as SQL. It needs
	*mysqldump* in *$PATH*, and no store. *--json* formats the messages on
	standard error as JSON.

*survey*
	Names the sources that hold backups of earlier clusters of this name.

*delete* _NAME_, *delete --all*
	Deletes a backup, or the whole source. Stop the source's archiver before
	*delete --all*.

*inspect*
	Tells which version of MySQL the data below _/var/lib/mysql_ has. It needs
	no store, and changes nothing.

*list* [*--all*] [*--json*]
	Shows the backups, the times that can be restored, any transactions that are
	missing from the archive, and any damage. With *--all*, or with no source
	ID, it does so for every source, and only names those whose key is missing.

*keys* [*--all*] [*--json*]
	Shows the ID of each encryption key that the source still needs, how many
	objects need it, and which entry of the Secret has it. It reads the first
	bytes of every object, and needs no key itself.

*decrypt* *--key* _PATH_... [_OPTION_...] _STORE_ _DIRECTORY_
	Copies _STORE_, a directory or _s3://BUCKET/PREFIX_, into the empty or new
	_DIRECTORY_ without encryption. It uses none of the *MYSQLOP_* variables.
	Unfinished backups are left out. So is a backup or segment that is damaged
	or whose key is missing, and the exit status is then 2. Only the user can
	read the copy.

	*--key* _PATH_
		A key file, a pipe, or a directory of key files. Repeat it for each key.

	*--source-id* _ID_
		Copy only this source.

	*--endpoint* _URL_, *--region* _NAME_, *--path-style*
		The settings of an S3 store.

	*--credentials* _DIRECTORY_
		Has the files that _/etc/mysqlop-s3/_ would. Without it, the credentials
		are in the environment variables of the same names.

*transactions* [*--since* _TIME_] [*--until* _TIME_] [*--grep* _TEXT_] [*--json*]
	Shows the GTID, time and size of archived transactions, with their
	statements. Changes of rows appear as, for example, _DELETE shop.orders_;
	values are not shown or searched. _TIME_ is RFC 3339, or an age such as
	_2h_. _TEXT_ matches in either case.

# ENVIRONMENT

*MYSQLOP_STORE*
	JSON: _{"directory": PATH}_, _{"archiver": {}}_ for the directory that an
	archiver serves, or _{"s3": {...}}_ with _bucket_ and any of _endpoint_,
	_region_, _prefix_, _pathStyle_ and _proxy_. Once the store has answered,
	every verb but *archive*, *survey*, *list*, *keys* and *transactions* waits
	up to an hour for an outage to end, and then goes on where it was.

*MYSQLOP_BANDWIDTH*
	The most bytes to upload in a second, as a plain number from 16384 up. It
	does not apply to a directory. With S3 and *MYSQLOP_ARCHIVER*, *snapshot*
	and *archive* share it.

*https_proxy*, *http_proxy*, *all_proxy*, *no_proxy*
	The proxy for S3, as for *curl*(1). They are ignored if the store has a
	_proxy_, and in a pod, where *KUBERNETES_SERVICE_HOST* is set.

*MYSQLOP_KEY_SECRET*
	If it is set, all that is written is encrypted, and the keys are in
	_/etc/mysqlop-keys/_. Its value is the name that messages give that Secret.

*MYSQLOP_SOURCE_ID*
	*restore* and *transactions* do not need this source ID if the store has
	only one source.

*MYSQLOP_RECORD_ID*
	For *snapshot* and *archive*: the cluster ID in the members' topology record,
	where that is not the source ID.

*MYSQLOP_BACKUP*
	The name of the backup to take, or to restore from. Without *MYSQLOP_TIME*
	or *MYSQLOP_BEFORE_GTID*, a restore replays no binlogs on it.

*MYSQLOP_TIME*, *MYSQLOP_BEFORE_GTID*
	Where a restore ends: after all that was committed by that time, or just
	before that transaction. The default is the latest point.

*MYSQLOP_STANDBY*
	Set if the restored cluster is to follow a source. Otherwise *restore* gives
	one GTID to data that has none, by which the other members know to clone it.

*MYSQLOP_SETTINGS*
	The options of *mysqld* for a restore or a seed, as a JSON object of strings.

*MYSQLOP_UPSTREAM*
	The server that *seed* copies, such as
	_{"host": "db.example.org", "port": 3306, "tls": "Verify"}_. The other values
	of _tls_ are _VerifyCA_, _Unverified_ and _Disabled_.

*MYSQLOP_SEED*
	_Clone_, _Dump_, or the default _Auto_.

*MYSQLOP_EXPORT_IDLE*
	How long *export* waits for a dump, or for one that has stalled. The default
	is _15m_.

*MYSQLOP_RETENTION*
	How far back *archive* keeps the store restorable, such as _7d_. Unset, it
	keeps everything.

*MYSQLOP_DRILLS*
	If it is set, *archive* keeps all binlogs since the last backup that a drill
	has restored.

*MYSQLOP_CLUSTER*, *MYSQLOP_PEER_DOMAIN*
	The cluster as _namespace/name_, and the hosts, separated by commas, that
	resolve to its members' addresses.

*MYSQLOP_ARCHIVER*
	The host of the source's archiver, if it has one. A restore asks the
	archiver to confirm that an idle primary has written nothing since the
	archive's last object.

*MYSQLOP_ADDRESS*
	The address that *archive* or *seed* listens on, if not all.

*MYSQLOP_ROOT*
	A directory to put in front of each path under *FILES*.

# FILES

_/etc/mysqlop-s3/_
	_AWS_ACCESS_KEY_ID_ and _AWS_SECRET_ACCESS_KEY_, and perhaps
	_AWS_SESSION_TOKEN_, a private CA's _ca.crt_, and _PROXY_USER_ and
	_PROXY_PASSWORD_ for the store's _proxy_. They are read for each request.

_/etc/mysqlop-keys/_
	The file _key_ encrypts, and each file decrypts what it has encrypted. A key
	is 32 random bytes: raw, in hexadecimal or in base64. If there is a file
	_encrypted-only_, no plain object is read. They are read for each object.

_/etc/mysqlop/_
	The members' _ca.crt_, _tls.crt_, _tls.key_ and _replication-key_. For a
	restore, only the new _root-password_.

_/etc/mysqlop-source/_
	For a restore, the _ca.crt_, _tls.crt_ and _tls.key_ with which to reach the
	source's archiver.

_/etc/mysqlop-upstream/_
	For a seed, the _username_, _password_ and _ca.crt_ of the server to copy.

_/var/lib/mysqlop-scratch/_, _/var/lib/mysql/_
	Where *snapshot* keeps its copy, and where *restore* and *seed* work.

_/tmp/_
	Needs room for the largest transaction, and 32 MiB more.

_/dev/termination-log_
	If it exists, it gets the result or the reason of a failure as JSON, as
	standard output does.

# EXIT STATUS

*0*
	Success.

*1*
	A failure after which another attempt may succeed: _StoreUnavailable_,
	_SourceUnavailable_, _MemberDamaged_, _Failed_.

*2*
	A failure that would happen again: _InvalidRequest_, _BackupNotFound_,
	_BackupDamaged_, _ArchiveGap_, _OutsideWindow_, _KeyUnavailable_,
	_ReplayFailed_, _VolumeTooSmall_, _Incompatible_, _DrillFailed_, or wrong
	usage.

# EXAMPLES

Restore from a copy of a store, with *mysqld* installed:

```
export MYSQLOP_STORE='{"directory": "/mnt/store"}' MYSQLOP_ROOT=$PWD
mkdir -p tmp var/lib/mysql etc/mysqlop
printf %s 'a new password' >etc/mysqlop/root-password
mysqlop-backup list
MYSQLOP_TIME=2030-01-31T14:30:00Z mysqlop-backup restore
```

For an encrypted store, first add:

```
mkdir etc/mysqlop-keys && cp backup.key etc/mysqlop-keys/key
export MYSQLOP_KEY_SECRET=backup-keys
```

Or make a plain copy, which *zstd* and *tar* can read:

```
mysqlop-backup decrypt --key backup.key /mnt/store plain
```

# SEE ALSO

*mysqlopctl*(1), *mysqlopd*(8)
