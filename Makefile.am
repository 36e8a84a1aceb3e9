AM_CPPFLAGS = -include config.h -I$(srcdir)/src -DSYSCONFDIR='"$(sysconfdir)"' \
	$(CRYPTO_CFLAGS) $(CURL_CFLAGS) $(JSON_CFLAGS) $(MARIADB_CFLAGS) $(MHD_CFLAGS) \
	$(SYSTEMD_CFLAGS) $(YAML_CFLAGS) $(ARCHIVE_CFLAGS) $(HIREDIS_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS) \
	$(CHECK_CFLAGS)
AM_CFLAGS = -std=gnu17 -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wmissing-prototypes -Wstrict-prototypes -Wno-unused-parameter -Wno-missing-field-initializers \
	-fstack-protector-strong -ffunction-sections -fdata-sections $(MODE_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed,--gc-sections,-z,relro,-z,now
ARFLAGS = cr

# ---- programs

# Every program and test links the one uninstalled library, and keeps only what it calls.
noinst_LIBRARIES = libmysqlop.a
LDADD = libmysqlop.a $(CURL_LIBS) $(MHD_LIBS) $(MARIADB_LIBS) $(CRYPTO_LIBS) $(YAML_LIBS) \
	$(JSON_LIBS) $(SYSTEMD_LIBS) $(ARCHIVE_LIBS) $(HIREDIS_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS)

libmysqlop_a_SOURCES = \
	src/base/alloc.c src/base/alloc.h \
	src/base/base64.c src/base/base64.h \
	src/base/buffer.c src/base/buffer.h \
	src/base/cgroup.c src/base/cgroup.h \
	src/base/clock.c src/base/clock.h \
	src/base/decimal.c src/base/decimal.h \
	src/base/duration.c src/base/duration.h \
	src/base/error.c src/base/error.h \
	src/base/file.c src/base/file.h \
	src/base/hashmap.c src/base/hashmap.h \
	src/base/json.c src/base/json.h \
	src/base/json-cost.c src/base/json-cost.h \
	src/base/log.c src/base/log.h \
	src/base/log-queue.c src/base/log-queue.h \
	src/base/macro.h \
	src/base/metrics.c src/base/metrics.h \
	src/base/quantity.c src/base/quantity.h \
	src/base/random.c src/base/random.h \
	src/base/squeeze.c src/base/squeeze.h \
	src/base/text.c src/base/text.h \
	src/base/yaml.c src/base/yaml.h \
	src/base/yaml-format.c

libmysqlop_a_SOURCES += \
	src/topology/ballot.c src/topology/ballot.h \
	src/topology/decide.c src/topology/decide.h \
	src/topology/describe.c src/topology/describe.h \
	src/topology/election.c src/topology/election.h \
	src/topology/field.c src/topology/field.h \
	src/topology/gtid.c src/topology/gtid.h \
	src/topology/harmless.c src/topology/harmless.h \
	src/topology/member.c src/topology/member.h \
	src/topology/memory.c src/topology/memory.h \
	src/topology/orders.c src/topology/orders.h \
	src/topology/protocol.h \
	src/topology/record.c src/topology/record.h \
	src/topology/report.c src/topology/report.h \
	src/topology/request.c src/topology/request.h \
	src/topology/resize.c src/topology/resize.h \
	src/topology/role.c src/topology/role.h \
	src/topology/survey.c src/topology/survey.h

libmysqlop_a_SOURCES += \
	src/api/application.c src/api/application.h \
	src/api/backup.c src/api/backup.h \
	src/api/backup-object.c src/api/backup-object.h \
	src/api/backup-protocol.h \
	src/api/cluster.c src/api/cluster.h \
	src/api/connection.c src/api/connection.h \
	src/api/cron.c src/api/cron.h \
	src/api/field.c src/api/field.h \
	src/api/grant.c src/api/grant.h \
	src/api/image.c src/api/image.h \
	src/api/mirror.c src/api/mirror.h \
	src/api/names.c src/api/names.h \
	src/api/operation.c src/api/operation.h \
	src/api/pod.c src/api/pod.h \
	src/api/redis.c src/api/redis.h \
	src/api/redis-damage.c src/api/redis-damage.h \
	src/api/reserved.c src/api/reserved.h \
	src/api/settings.c src/api/settings.h \
	src/api/tenant.c src/api/tenant.h \
	src/api/tls.c src/api/tls.h \
	src/api/upgrade-path.c src/api/upgrade-path.h \
	src/api/version.c src/api/version.h \
	src/api/webapp.c src/api/webapp.h \
	src/api/wishes.h

libmysqlop_a_SOURCES += \
	src/net/certificate.c src/net/certificate.h \
	src/net/http-client.c src/net/http-client.h \
	src/net/http-client-private.h \
	src/net/http-keyring.c src/net/http-keyring.h \
	src/net/http-message.c src/net/http-message.h \
	src/net/http-pool.c src/net/http-pool.h \
	src/net/http-identity.c \
	src/net/http-request.c \
	src/net/http-server.c src/net/http-server.h \
	src/net/http-server-private.h \
	src/net/http-stream.c \
	src/net/http-turnstile.c src/net/http-turnstile.h \
	src/net/proxy.c src/net/proxy.h \
	src/net/tcp.c src/net/tcp.h \
	src/net/url.c src/net/url.h \
	src/net/websocket.c src/net/websocket.h

libmysqlop_a_SOURCES += \
	src/mysql/accounts.c src/mysql/accounts.h \
	src/mysql/binlog.c src/mysql/binlog.h \
	src/mysql/channel.c src/mysql/channel.h \
	src/mysql/definers.c src/mysql/definers.h \
	src/mysql/dialect.c src/mysql/dialect.h \
	src/mysql/dump.c src/mysql/dump.h \
	src/mysql/dump-file.c src/mysql/dump-file.h \
	src/mysql/gate.c src/mysql/gate.h \
	src/mysql/import.c src/mysql/import.h \
	src/mysql/initialize.c src/mysql/initialize.h \
	src/mysql/options.c src/mysql/options.h \
	src/mysql/paths.h \
	src/mysql/process.c src/mysql/process.h \
	src/mysql/purge.c src/mysql/purge.h \
	src/mysql/redact.c src/mysql/redact.h \
	src/mysql/rights.c src/mysql/rights.h \
	src/mysql/schedule.c src/mysql/schedule.h \
	src/mysql/sessions.c src/mysql/sessions.h \
	src/mysql/sizing.c src/mysql/sizing.h \
	src/mysql/sql.c src/mysql/sql.h \
	src/mysql/status.c src/mysql/status.h \
	src/mysql/tls.c src/mysql/tls.h \
	src/mysql/tokens.c src/mysql/tokens.h \
	src/mysql/tuning.c src/mysql/tuning.h \
	src/mysql/uuid.c src/mysql/uuid.h \
	src/mysql/wish.c src/mysql/wish.h

libmysqlop_a_SOURCES += \
	src/agent/actions.c src/agent/actions.h \
	src/agent/address.c src/agent/address.h \
	src/agent/agent.c src/agent/agent.h \
	src/agent/chores.c \
	src/agent/clone.c \
	src/agent/disk.c \
	src/agent/donor.c src/agent/donor.h \
	src/agent/errant.c src/agent/errant.h \
	src/agent/former-address.c src/agent/former-address.h \
	src/agent/install.c src/agent/install.h \
	src/agent/listener.c \
	src/agent/metrics.c src/agent/metrics.h \
	src/agent/metrics-sample.c src/agent/metrics-sample.h \
	src/agent/monitor.c \
	src/agent/oom.c src/agent/oom.h \
	src/agent/peers.c \
	src/agent/probe.c \
	src/agent/readers.c src/agent/readers.h \
	src/agent/redis-aof.c src/agent/redis-aof.h \
	src/agent/redis-hold.c src/agent/redis-hold.h \
	src/agent/redis-nodes.c src/agent/redis-nodes.h \
	src/agent/redis-start.c src/agent/redis-start.h \
	src/agent/redis-volume.c src/agent/redis-volume.h \
	src/agent/reporter.c \
	src/agent/retention.c \
	src/agent/rewind.c src/agent/rewind.h \
	src/agent/secrets.c src/agent/secrets.h \
	src/agent/slow-log.c \
	src/agent/steps.c \
	src/agent/steward.c src/agent/steward.h \
	src/agent/supervisor.c \
	src/agent/tuner.c \
	src/agent/unarchived.c src/agent/unarchived.h \
	src/agent/volume.c src/agent/volume.h \
	src/agent/worker.c src/agent/worker.h

libmysqlop_a_SOURCES += \
	src/kube/answer.c src/kube/answer.h \
	src/kube/cache.c src/kube/cache.h \
	src/kube/client.c src/kube/client.h \
	src/kube/client-private.h \
	src/kube/command.c src/kube/command.h \
	src/kube/config.c src/kube/config.h \
	src/kube/exec.c src/kube/exec.h \
	src/kube/informer.c src/kube/informer.h \
	src/kube/kubeconfig.c src/kube/kubeconfig.h \
	src/kube/lease.c src/kube/lease.h \
	src/kube/log.c src/kube/log.h \
	src/kube/meters.c src/kube/meters.h \
	src/kube/recorder.c src/kube/recorder.h \
	src/kube/request.c \
	src/kube/resource.c src/kube/resource.h \
	src/kube/wire.c src/kube/wire.h

libmysqlop_a_SOURCES += \
	src/runtime/builtin.c \
	src/runtime/census.c src/runtime/census.h \
	src/runtime/child.c src/runtime/child.h \
	src/runtime/compare.c src/runtime/compare.h \
	src/runtime/internal.h \
	src/runtime/kind.c src/runtime/kind.h \
	src/runtime/pass.c \
	src/runtime/plan.c src/runtime/plan.h \
	src/runtime/pod.c src/runtime/pod.h \
	src/runtime/queue.c src/runtime/queue.h \
	src/runtime/rollout.c src/runtime/rollout.h \
	src/runtime/runtime.c src/runtime/runtime.h \
	src/runtime/scope.c \
	src/runtime/subject.c \
	src/runtime/task.c src/runtime/task.h

libmysqlop_a_SOURCES += \
	src/controllers/retained.c src/controllers/retained.h \
	src/controllers/secret.c src/controllers/secret.h \
	src/controllers/stateful.c src/controllers/stateful.h

libmysqlop_a_SOURCES += \
	src/controllers/mysql/backup.h \
	src/controllers/mysql/backup-children.c src/controllers/mysql/backup-children.h \
	src/controllers/mysql/backup-controller.c \
	src/controllers/mysql/backup-job.c src/controllers/mysql/backup-job.h \
	src/controllers/mysql/backup-keeper.c src/controllers/mysql/backup-keeper.h \
	src/controllers/mysql/backup-link.c src/controllers/mysql/backup-link.h \
	src/controllers/mysql/backup-object.c src/controllers/mysql/backup-object.h \
	src/controllers/mysql/backup-plan.c \
	src/controllers/mysql/backup-pod.c src/controllers/mysql/backup-pod.h \
	src/controllers/mysql/backup-repair.c src/controllers/mysql/backup-repair.h \
	src/controllers/mysql/backup-source.c src/controllers/mysql/backup-source.h \
	src/controllers/mysql/backup-state.h \
	src/controllers/mysql/backup-status.c \
	src/controllers/mysql/certificates.c src/controllers/mysql/certificates.h \
	src/controllers/mysql/children.c src/controllers/mysql/children.h \
	src/controllers/mysql/cluster.c src/controllers/mysql/cluster.h \
	src/controllers/mysql/controller.h \
	src/controllers/mysql/courier.c \
	src/controllers/mysql/course.c \
	src/controllers/mysql/credentials.c src/controllers/mysql/credentials.h \
	src/controllers/mysql/data-version.c src/controllers/mysql/data-version.h \
	src/controllers/mysql/founding.c src/controllers/mysql/founding.h \
	src/controllers/mysql/gather.c \
	src/controllers/mysql/link.c src/controllers/mysql/link.h \
	src/controllers/mysql/live.h \
	src/controllers/mysql/member.c src/controllers/mysql/member.h \
	src/controllers/mysql/operation.c src/controllers/mysql/operation.h \
	src/controllers/mysql/prospect.c \
	src/controllers/mysql/reconcile.c src/controllers/mysql/reconcile.h \
	src/controllers/mysql/restore.c \
	src/controllers/mysql/roll.c src/controllers/mysql/roll.h \
	src/controllers/mysql/roll-words.c \
	src/controllers/mysql/roster.c src/controllers/mysql/roster.h \
	src/controllers/mysql/spec-fallback.c src/controllers/mysql/spec-fallback.h \
	src/controllers/mysql/stateful-set.c \
	src/controllers/mysql/status.c \
	src/controllers/mysql/storage.c src/controllers/mysql/storage.h \
	src/controllers/mysql/tenancy.c \
	src/controllers/mysql/tenant.c src/controllers/mysql/tenant.h \
	src/controllers/mysql/traffic.c \
	src/controllers/mysql/turn.c \
	src/controllers/mysql/upgrade.c src/controllers/mysql/upgrade.h

libmysqlop_a_SOURCES += \
	src/controllers/webapp/children.c src/controllers/webapp/children.h \
	src/controllers/webapp/controller.c src/controllers/webapp/controller.h

libmysqlop_a_SOURCES += \
	src/controllers/application/controller.c src/controllers/application/controller.h

libmysqlop_a_SOURCES += \
	src/view/bus-names.c src/view/bus-names.h \
	src/view/change.c src/view/change.h \
	src/view/daemon.c src/view/daemon.h \
	src/view/dbus.c src/view/dbus.h \
	src/view/event.c src/view/event.h \
	src/view/images.c src/view/images.h \
	src/view/job.c src/view/job.h \
	src/view/resource.c src/view/resource.h \
	src/view/restore.c src/view/restore.h \
	src/view/view.c src/view/view.h

libmysqlop_a_SOURCES += \
	src/daemon/admission.c src/daemon/admission.h \
	src/daemon/bus.c src/daemon/bus.h \
	src/daemon/bus-call.c \
	src/daemon/bus-change.c \
	src/daemon/bus-cluster.c \
	src/daemon/bus-consent.c \
	src/daemon/bus-internal.h \
	src/daemon/bus-job.c \
	src/daemon/bus-log.c \
	src/daemon/bus-manager.c \
	src/daemon/bus-object.c \
	src/daemon/bus-read.c \
	src/daemon/bus-resource.c \
	src/daemon/bus-restore.c \
	src/daemon/cert-dir.c src/daemon/cert-dir.h \
	src/daemon/conf-file.c src/daemon/conf-file.h \
	src/daemon/controllers.c src/daemon/controllers.h \
	src/daemon/daemon.c src/daemon/daemon.h \
	src/daemon/endpoints.c src/daemon/endpoints.h \
	src/daemon/engine.c src/daemon/engine.h \
	src/daemon/health.c src/daemon/health.h \
	src/daemon/leadership.c src/daemon/leadership.h \
	src/daemon/options.c src/daemon/options.h \
	src/daemon/tally.c src/daemon/tally.h \
	src/daemon/token-gate.c src/daemon/token-gate.h \
	src/daemon/upgradeable.c src/daemon/upgradeable.h \
	src/daemon/webhook.c src/daemon/webhook.h \
	src/daemon/webhook-issuer.c src/daemon/webhook-issuer.h

libmysqlop_a_SOURCES += \
	src/ctl/advice.c src/ctl/advice.h \
	src/ctl/page.c src/ctl/page.h \
	src/ctl/render.c src/ctl/render.h \
	src/ctl/render-daemon.c \
	src/ctl/render-events.c \
	src/ctl/render-list.c \
	src/ctl/render-private.h \
	src/ctl/suggest.c src/ctl/suggest.h \
	src/ctl/table.c src/ctl/table.h

if WITH_REDIS
libmysqlop_a_SOURCES += \
	src/controllers/redis/balance.c \
	src/controllers/redis/certificates.c src/controllers/redis/certificates.h \
	src/controllers/redis/children.c src/controllers/redis/children.h \
	src/controllers/redis/controller.c src/controllers/redis/controller.h \
	src/controllers/redis/credentials.c src/controllers/redis/credentials.h \
	src/controllers/redis/damage.c \
	src/controllers/redis/decide.c src/controllers/redis/decide.h \
	src/controllers/redis/describe.c src/controllers/redis/describe.h \
	src/controllers/redis/layout.c src/controllers/redis/layout.h \
	src/controllers/redis/link.c src/controllers/redis/link.h \
	src/controllers/redis/move.c src/controllers/redis/move.h \
	src/controllers/redis/place.c \
	src/controllers/redis/reconcile.c src/controllers/redis/reconcile.h \
	src/controllers/redis/repair.c \
	src/controllers/redis/report.c src/controllers/redis/report.h \
	src/controllers/redis/roster.c src/controllers/redis/roster.h \
	src/controllers/redis/round.c src/controllers/redis/round.h \
	src/controllers/redis/slots.c src/controllers/redis/slots.h \
	src/controllers/redis/status.c \
	src/controllers/redis/steps.h \
	src/controllers/redis/survey.c src/controllers/redis/survey.h \
	src/controllers/redis/tls.c
endif

bin_PROGRAMS = mysqlopd mysqlopctl
pkglibexec_PROGRAMS = mysqlop-agent
mysqlopd_SOURCES = src/daemon/main.c
mysqlop_agent_SOURCES = src/agent/main.c
mysqlopctl_SOURCES = \
	src/ctl/archiver.c src/ctl/archiver.h \
	src/ctl/backup.c \
	src/ctl/backups.c \
	src/ctl/complete.c \
	src/ctl/credentials.c \
	src/ctl/doctor.c src/ctl/doctor.h \
	src/ctl/doctor-install.c \
	src/ctl/doctor-site.c \
	src/ctl/events.c \
	src/ctl/follow.c src/ctl/follow.h \
	src/ctl/help.c \
	src/ctl/host.c src/ctl/host.h \
	src/ctl/images.c src/ctl/images.h \
	src/ctl/import.c \
	src/ctl/install.c \
	src/ctl/job.c src/ctl/job.h \
	src/ctl/link.c src/ctl/link.h \
	src/ctl/link-api.c \
	src/ctl/link-bus.c \
	src/ctl/list.c \
	src/ctl/logs.c \
	src/ctl/main.c \
	src/ctl/manifests.c src/ctl/manifests.h \
	src/ctl/options.c src/ctl/options.h \
	src/ctl/output.c src/ctl/output.h \
	src/ctl/pager.c src/ctl/pager.h \
	src/ctl/pause.c \
	src/ctl/promote.c \
	src/ctl/reach.c src/ctl/reach.h \
	src/ctl/rebuild.c \
	src/ctl/reconcile.c \
	src/ctl/restart.c \
	src/ctl/restore.c \
	src/ctl/scale.c \
	src/ctl/show.c \
	src/ctl/sql.c \
	src/ctl/status.c \
	src/ctl/stop.c \
	src/ctl/switchover.c \
	src/ctl/transactions.c \
	src/ctl/uninstall.c \
	src/ctl/verb-table.c \
	src/ctl/verbs.c src/ctl/verbs.h \
	src/ctl/wait.c src/ctl/wait.h

# Apart from the library, so that no other program needs what this one links.
pkglibexec_PROGRAMS += mysqlop-backup
noinst_LIBRARIES += libbackup.a
libbackup_a_SOURCES = \
	src/backup/applier.c src/backup/applier.h \
	src/backup/archive.c src/backup/archive.h \
	src/backup/archiver.c src/backup/archiver.h \
	src/backup/board.c \
	src/backup/catalog.c src/backup/catalog.h \
	src/backup/config.c src/backup/config.h \
	src/backup/donor.c src/backup/donor.h \
	src/backup/failure.c src/backup/failure.h \
	src/backup/follower.c \
	src/backup/innodb-page.c src/backup/innodb-page.h \
	src/backup/inspect.c \
	src/backup/inventory.c \
	src/backup/keeper.c \
	src/backup/layout.c src/backup/layout.h \
	src/backup/manifest.c src/backup/manifest.h \
	src/backup/pack.c src/backup/pack.h \
	src/backup/progress.c src/backup/progress.h \
	src/backup/relay-log.c src/backup/relay-log.h \
	src/backup/remote.c src/backup/remote.h \
	src/backup/replay.c src/backup/replay.h \
	src/backup/restore.c \
	src/backup/roster.c src/backup/roster.h \
	src/backup/s3.c src/backup/s3.h \
	src/backup/search.c \
	src/backup/segment.c src/backup/segment.h \
	src/backup/snapshot.c \
	src/backup/spool.c src/backup/spool.h \
	src/backup/store.c src/backup/store.h \
	src/backup/store-archiver.c \
	src/backup/store-directory.c \
	src/backup/store-s3.c \
	src/backup/store-server.c src/backup/store-server.h \
	src/backup/summary.c src/backup/summary.h \
	src/backup/tablespace.c src/backup/tablespace.h \
	src/backup/tar.c src/backup/tar.h \
	src/backup/transfer.c src/backup/transfer.h \
	src/backup/verbs.h \
	src/backup/verify.c src/backup/verify.h \
	src/backup/window.c src/backup/window.h \
	src/backup/workbench.c src/backup/workbench.h \
	src/backup/xml.c src/backup/xml.h
mysqlop_backup_SOURCES = src/backup/main.c
mysqlop_backup_LDADD = libbackup.a $(LDADD) $(EXPAT_LIBS)

# ---- data

dbuspolicydir = $(datadir)/dbus-1/system.d
dist_dbuspolicy_DATA = packaging/dbus/com.example.MySQLOperator1.conf

man_MANS = \
	man/com.example.MySQLOperator1.5 man/mysqlop-agent.8 man/mysqlop-backup.8 man/mysqlop.7 \
	man/mysqlopctl.1 man/mysqlopd.8 man/mysqlopd.conf.5

man/%: man/%.scd
	$(AM_V_GEN)$(MKDIR_P) man && $(SCDOC) <$< >$@.tmp && mv $@.tmp $@

.PHONY: image
image: mysqlop-image.tar

mysqlop-image.tar: $(srcdir)/packaging/image/build mysqlopd$(EXEEXT) mysqlop-agent$(EXEEXT) mysqlop-backup$(EXEEXT) \
		signal-guard.so
	$(AM_V_GEN)$(srcdir)/packaging/image/build '$(IMAGE)' ./mysqlopd$(EXEEXT) ./mysqlop-agent$(EXEEXT) \
		./mysqlop-backup$(EXEEXT) ./signal-guard.so "$$(mariadb_config --plugindir)" $@

# It is loaded into the mysqld of any image, so it names no library and has no sanitizer.
signal-guard.so: src/agent/signal-guard.c
	$(AM_V_CCLD)$(CC) $(filter -std=% -W%,$(AM_CFLAGS)) -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) -fno-sanitize=all \
		-fno-stack-protector -fPIC -shared -nostdlib -o $@ $<

CLEANFILES = $(man_MANS) mysqlop-image.tar signal-guard.so

# ---- the service

unitdir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
polkitactiondir = $(datadir)/polkit-1/actions
monitoringdir = $(pkgdatadir)/monitoring
pkgsysconfdir = $(sysconfdir)/mysqlop

nodist_unit_DATA = mysqlopd.service
nodist_sysusers_DATA = mysqlop.conf
dist_polkitaction_DATA = packaging/polkit/com.example.MySQLOperator1.policy
dist_pkgdata_DATA = packaging/polkit/mysqlop-dba.rules packaging/systemd/mysqlopd.conf

CLEANFILES += mysqlopd.service mysqlop.conf

mysqlopd.service: packaging/systemd/mysqlopd.service Makefile
	$(AM_V_GEN)sed -e 's|/usr/bin/mysqlopd|$(bindir)/mysqlopd|' -e 's|/etc/mysqlop|$(pkgsysconfdir)|' $< >$@

mysqlop.conf: packaging/systemd/mysqlop.sysusers
	$(AM_V_GEN)cat $< >$@

# Neither touches a file that the admin has changed.
install-data-local: install-conf
uninstall-local: uninstall-conf
.PHONY: install-conf uninstall-conf

install-conf:
	$(MKDIR_P) '$(DESTDIR)$(pkgsysconfdir)'
	test -e '$(DESTDIR)$(pkgsysconfdir)/mysqlopd.conf' || \
		$(INSTALL_DATA) $(srcdir)/packaging/systemd/mysqlopd.conf '$(DESTDIR)$(pkgsysconfdir)'

uninstall-conf:
	! cmp -s $(srcdir)/packaging/systemd/mysqlopd.conf '$(DESTDIR)$(pkgsysconfdir)/mysqlopd.conf' || \
		rm '$(DESTDIR)$(pkgsysconfdir)/mysqlopd.conf'

dist_monitoring_DATA = \
	packaging/monitoring/dashboard.json packaging/monitoring/monitors.yaml \
	packaging/monitoring/prometheus.yml packaging/monitoring/rules.yaml

# ---- the command line

# The folders are prerequisites too, so that a file which goes is noticed.
MANIFEST_FOLDERS = $(wildcard $(addprefix $(srcdir)/packaging/kubernetes/,crds rbac deployment webhooks))
MANIFESTS = $(sort $(wildcard $(MANIFEST_FOLDERS:=/*.yaml)))
nodist_mysqlopctl_SOURCES = manifest-files.c
CLEANFILES += manifest-files.c

manifest-files.c: $(srcdir)/packaging/kubernetes/embed $(MANIFEST_FOLDERS) $(MANIFESTS)
	$(AM_V_GEN)$(srcdir)/packaging/kubernetes/embed $(MANIFESTS) >$@.tmp && mv $@.tmp $@

# kubectl finds a plugin, and its completion, by these names.
PLUGIN_NAMES = kubectl-mysqlop kubectl_complete-mysqlop
bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = packaging/completion/mysqlopctl
dist_zshcompletion_DATA = packaging/completion/_mysqlopctl

install-exec-hook:
	for name in $(PLUGIN_NAMES); do $(LN_S) -f mysqlopctl$(EXEEXT) "$(DESTDIR)$(bindir)/$$name" || exit; done

install-data-hook:
	for name in $(PLUGIN_NAMES); do $(LN_S) -f mysqlopctl.1 "$(DESTDIR)$(man1dir)/$$name.1" || exit; done

uninstall-hook:
	for name in $(PLUGIN_NAMES); do rm -f "$(DESTDIR)$(bindir)/$$name" "$(DESTDIR)$(man1dir)/$$name.1"; done

# A page for each CRD, named after its kind.
RESOURCE_PAGES = $(patsubst %s.yaml,man/%.5,$(notdir $(wildcard $(srcdir)/packaging/kubernetes/crds/*.yaml)))
man5_MANS = $(RESOURCE_PAGES)
CLEANFILES += $(RESOURCE_PAGES)

$(RESOURCE_PAGES): man/%.5: $(srcdir)/packaging/kubernetes/crds/%s.yaml $(srcdir)/packaging/man/crd-page \
		$(wildcard $(srcdir)/examples/*.yaml)
	$(AM_V_GEN)$(MKDIR_P) man && \
		$(PYTHON3) $(srcdir)/packaging/man/crd-page $(VERSION) $< $(srcdir)/examples >$@.tmp && mv $@.tmp $@

# ---- packages

# Each is built from the tarball alone, and lands in packages/.
RELEASE = 1
.PHONY: deb rpm

deb: dist
	$(srcdir)/packaging/make-deb $(distdir).tar.xz $(VERSION) $(RELEASE) packages --with-image='$(IMAGE)'

rpm: dist
	$(srcdir)/packaging/make-rpm $(distdir).tar.xz $(VERSION) $(RELEASE) packages \
		--define 'image_name $(IMAGE)' $(RPMFLAGS)

# ---- tests

check_LIBRARIES = libunit.a
libunit_a_SOURCES = tests/unit/unit.c tests/unit/unit.h tests/unit/sketch.h
UNIT_LDADD = libunit.a $(LDADD) $(CHECK_LIBS)

check_PROGRAMS = \
	tests/unit/test-access tests/unit/test-answer tests/unit/test-api tests/unit/test-apps \
	tests/unit/test-backup-plan tests/unit/test-backup-repair tests/unit/test-backup-spec tests/unit/test-base \
	tests/unit/test-certificate tests/unit/test-controller tests/unit/test-daemon-options \
	tests/unit/test-decide tests/unit/test-gtid tests/unit/test-hashmap tests/unit/test-http \
	tests/unit/test-import tests/unit/test-kubeconfig tests/unit/test-limits tests/unit/test-messages \
	tests/unit/test-metrics tests/unit/test-mysql tests/unit/test-quantity tests/unit/test-redis-api \
	tests/unit/test-redact tests/unit/test-redis-volume tests/unit/test-rewind tests/unit/test-role \
	tests/unit/test-roll tests/unit/test-runtime tests/unit/test-sizing tests/unit/test-store \
	tests/unit/test-upkeep tests/unit/test-view tests/unit/test-yaml tests/sim/sim
if WITH_REDIS
check_PROGRAMS += tests/unit/test-redis tests/unit/test-redis-decide
endif
TESTS = $(check_PROGRAMS)

tests_unit_test_access_LDADD = $(UNIT_LDADD)
tests_unit_test_answer_LDADD = $(UNIT_LDADD)
tests_unit_test_api_LDADD = $(UNIT_LDADD)
tests_unit_test_apps_LDADD = $(UNIT_LDADD)
tests_unit_test_backup_plan_LDADD = $(UNIT_LDADD)
tests_unit_test_backup_repair_LDADD = $(UNIT_LDADD)
tests_unit_test_backup_spec_LDADD = $(UNIT_LDADD)
tests_unit_test_base_LDADD = $(UNIT_LDADD)
tests_unit_test_certificate_LDADD = $(UNIT_LDADD)
tests_unit_test_controller_LDADD = $(UNIT_LDADD)
tests_unit_test_daemon_options_LDADD = $(UNIT_LDADD)
tests_unit_test_decide_LDADD = $(UNIT_LDADD)
tests_unit_test_gtid_LDADD = $(UNIT_LDADD)
tests_unit_test_hashmap_LDADD = $(UNIT_LDADD)
tests_unit_test_http_LDADD = $(UNIT_LDADD)
tests_unit_test_import_LDADD = $(UNIT_LDADD)
tests_unit_test_kubeconfig_LDADD = $(UNIT_LDADD)
tests_unit_test_limits_LDADD = libbackup.a $(UNIT_LDADD) $(EXPAT_LIBS)
tests_unit_test_messages_LDADD = $(UNIT_LDADD)
tests_unit_test_metrics_LDADD = $(UNIT_LDADD)
tests_unit_test_mysql_LDADD = $(UNIT_LDADD)
tests_unit_test_redact_LDADD = $(UNIT_LDADD)
tests_unit_test_sizing_LDADD = $(UNIT_LDADD)
tests_unit_test_quantity_LDADD = $(UNIT_LDADD)
tests_unit_test_redis_LDADD = $(UNIT_LDADD)
tests_unit_test_redis_api_LDADD = $(UNIT_LDADD)
tests_unit_test_redis_volume_LDADD = $(UNIT_LDADD)
tests_unit_test_redis_decide_LDADD = $(UNIT_LDADD)
tests_unit_test_rewind_LDADD = $(UNIT_LDADD)
tests_unit_test_role_LDADD = $(UNIT_LDADD)
tests_unit_test_roll_LDADD = $(UNIT_LDADD)
tests_unit_test_runtime_LDADD = $(UNIT_LDADD)
tests_unit_test_store_LDADD = libbackup.a $(UNIT_LDADD) $(EXPAT_LIBS)
tests_unit_test_upkeep_LDADD = $(UNIT_LDADD)
tests_unit_test_view_LDADD = $(UNIT_LDADD)
tests_unit_test_yaml_LDADD = $(UNIT_LDADD)

tests_sim_sim_SOURCES = \
	tests/sim/agent.c tests/sim/api.c tests/sim/coverage.c tests/sim/coverage.h tests/sim/daemon.c \
	tests/sim/drills.c tests/sim/engine.c tests/sim/engine.h tests/sim/faults.c tests/sim/ledger.c \
	tests/sim/ledger.h tests/sim/main.c tests/sim/mysqld.c tests/sim/pods.c tests/sim/promises.c \
	tests/sim/schedule.c tests/sim/steps.c tests/sim/world.h

noinst_PROGRAMS = tests/probe/gtid-probe tests/probe/kube-probe tests/probe/sql-probe \
	tests/probe/tablespace-probe
tests_probe_tablespace_probe_LDADD = libbackup.a $(LDADD)

# ---- the tarball

EXTRA_DIST = \
	$(man_MANS:=.scd) .ci/run .clang-format .clang-tidy .flake8 CHANGELOG.md CONTRIBUTING.md LICENSE \
	bundle bundle-full deploy docs examples \
	packaging/debian packaging/generate packaging/generator packaging/image/Containerfile \
	src/agent/signal-guard.c packaging/image/build packaging/image/unpack packaging/kubernetes packaging/make-deb \
	packaging/make-rpm packaging/man/crd-page packaging/olm packaging/rpm \
	packaging/systemd/mysqlop.sysusers packaging/systemd/mysqlopd.service quickstart tests/bench \
	tests/chaos tests/chores tests/e2e tests/fuzz tests/harness tests/includes tests/install tests/lab \
	tests/lint tests/packages tests/packaging tests/pytest.ini tests/run tests/sim/mutants.py \
	tests/sim/run

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
