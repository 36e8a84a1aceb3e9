AM_CPPFLAGS = -include config.h -I$(srcdir)/src -I$(srcdir)/tests -DSYSCONFDIR='"$(sysconfdir)"' \
	$(CRYPTO_CFLAGS) $(CURL_CFLAGS) $(JSON_CFLAGS) $(MARIADB_CFLAGS) $(MHD_CFLAGS) \
	$(SYSTEMD_CFLAGS) $(YAML_CFLAGS) $(ARCHIVE_CFLAGS) $(HIREDIS_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS) \
	$(SODIUM_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=gnu17 -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wmissing-prototypes -Wstrict-prototypes -Wno-unused-parameter -Wno-missing-field-initializers \
	-fstack-protector-strong -ffunction-sections -fdata-sections $(MODE_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed,--gc-sections,-z,relro,-z,now
ARFLAGS = cr

# ---- libraries

# One uninstalled library for each layer of src, from the top down. A program keeps only what it calls, and
# links only the system's libraries that this needs. libbase.a holds all of src/lib.
LAYERS = libcontrollers.a libclient.a libmysql.a libapi.a libprotocol.a libtopology.a libbase.a
SYSTEM_LIBS = $(CURL_LIBS) $(MHD_LIBS) $(MARIADB_LIBS) $(CRYPTO_LIBS) $(YAML_LIBS) $(JSON_LIBS) \
	$(SYSTEMD_LIBS) $(ARCHIVE_LIBS) $(HIREDIS_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) $(EXPAT_LIBS) $(SODIUM_LIBS)

# And one for each program, with all of it but main(), so that the unit tests can link it too.
COMMANDS = libcmd-mysqlopd.a libcmd-mysqlop-agent.a libcmd-mysqlop-backup.a libcmd-mysqlop-router.a \
	libcmd-mysqlopctl.a

noinst_LIBRARIES = $(COMMANDS) $(LAYERS)

libbase_a_SOURCES = \
	src/lib/gtid.c src/lib/gtid.h \
	src/lib/uuid.c src/lib/uuid.h \
	src/lib/base/alloc.c src/lib/base/alloc.h \
	src/lib/base/base64.c src/lib/base/base64.h \
	src/lib/base/buffer.c src/lib/base/buffer.h \
	src/lib/base/cgroup.c src/lib/base/cgroup.h \
	src/lib/base/clock.c src/lib/base/clock.h \
	src/lib/base/compressed-text.c src/lib/base/compressed-text.h \
	src/lib/base/decimal.c src/lib/base/decimal.h \
	src/lib/base/duration.c src/lib/base/duration.h \
	src/lib/base/error.c src/lib/base/error.h \
	src/lib/base/file.c src/lib/base/file.h \
	src/lib/base/hashmap.c src/lib/base/hashmap.h \
	src/lib/base/json.c src/lib/base/json.h \
	src/lib/base/json-cost.c src/lib/base/json-cost.h \
	src/lib/base/log.c src/lib/base/log.h \
	src/lib/base/log-queue.c src/lib/base/log-queue.h \
	src/lib/base/macro.h \
	src/lib/base/metrics.c src/lib/base/metrics.h \
	src/lib/base/notifier.h \
	src/lib/base/quantity.c src/lib/base/quantity.h \
	src/lib/base/random.c src/lib/base/random.h \
	src/lib/base/signals.c src/lib/base/signals.h \
	src/lib/base/text.c src/lib/base/text.h \
	src/lib/base/worker.c src/lib/base/worker.h \
	src/lib/base/yaml.c src/lib/base/yaml.h \
	src/lib/kube/call.c src/lib/kube/call.h \
	src/lib/kube/client.c src/lib/kube/client.h \
	src/lib/kube/config.c src/lib/kube/config.h \
	src/lib/kube/connection.c src/lib/kube/connection.h \
	src/lib/kube/credential-plugin.c src/lib/kube/credential-plugin.h \
	src/lib/kube/informer.c src/lib/kube/informer.h \
	src/lib/kube/kubeconfig.c src/lib/kube/kubeconfig.h \
	src/lib/kube/lease.c src/lib/kube/lease.h \
	src/lib/kube/pod-exec.c src/lib/kube/pod-exec.h \
	src/lib/kube/pod-log.c src/lib/kube/pod-log.h \
	src/lib/kube/recorder.c src/lib/kube/recorder.h \
	src/lib/kube/request-metrics.c src/lib/kube/request-metrics.h \
	src/lib/kube/resource.c src/lib/kube/resource.h \
	src/lib/kube/response-body.c src/lib/kube/response-body.h \
	src/lib/kube/server-choice.c src/lib/kube/server-choice.h \
	src/lib/net/certificate.c src/lib/net/certificate.h \
	src/lib/net/handshake-limiter.c src/lib/net/handshake-limiter.h \
	src/lib/net/http-client.c src/lib/net/http-client.h \
	src/lib/net/http-client-identity.c src/lib/net/http-client-identity.h \
	src/lib/net/http-server.c src/lib/net/http-server.h \
	src/lib/net/http-server-identity.c src/lib/net/http-server-identity.h \
	src/lib/net/proxy.c src/lib/net/proxy.h \
	src/lib/net/silent-peers.c src/lib/net/silent-peers.h \
	src/lib/net/tcp.c src/lib/net/tcp.h \
	src/lib/net/url.c src/lib/net/url.h \
	src/lib/net/websocket.c src/lib/net/websocket.h \
	src/lib/runtime/cache.c src/lib/runtime/cache.h \
	src/lib/runtime/child.c src/lib/runtime/child.h \
	src/lib/runtime/compare.c src/lib/runtime/compare.h \
	src/lib/runtime/context.h \
	src/lib/runtime/controller.h \
	src/lib/runtime/kind.c src/lib/runtime/kind.h \
	src/lib/runtime/names.h \
	src/lib/runtime/object.c src/lib/runtime/object.h \
	src/lib/runtime/pass.c src/lib/runtime/pass.h \
	src/lib/runtime/plan.c src/lib/runtime/plan.h \
	src/lib/runtime/queue.c src/lib/runtime/queue.h \
	src/lib/runtime/resource-handle.c src/lib/runtime/resource-handle.h \
	src/lib/runtime/runtime.c src/lib/runtime/runtime.h \
	src/lib/runtime/site.c src/lib/runtime/site.h \
	src/lib/runtime/task.c src/lib/runtime/task.h

libtopology_a_SOURCES = \
	src/topology/field.c src/topology/field.h \
	src/topology/ordinal.h \
	src/topology/record.c src/topology/record.h \
	src/topology/report.c src/topology/report.h \
	src/topology/election/candidate.c src/topology/election/candidate.h \
	src/topology/election/cutover.c src/topology/election/cutover.h \
	src/topology/election/decide.c src/topology/election/decide.h \
	src/topology/election/decision.c src/topology/election/decision.h \
	src/topology/election/describe.c src/topology/election/describe.h \
	src/topology/election/election.c src/topology/election/election.h \
	src/topology/election/harmless.c src/topology/election/harmless.h \
	src/topology/election/member-sets.c src/topology/election/member-sets.h \
	src/topology/election/membership.c src/topology/election/membership.h \
	src/topology/election/primary-loss.c src/topology/election/primary-loss.h \
	src/topology/election/request.c src/topology/election/request.h \
	src/topology/election/switchover.c src/topology/election/switchover.h \
	src/topology/member/backlog.c src/topology/member/backlog.h \
	src/topology/member/failure-detector.c src/topology/member/failure-detector.h \
	src/topology/member/former-address.c src/topology/member/former-address.h \
	src/topology/member/member.c src/topology/member/member.h \
	src/topology/member/persistent-state.c src/topology/member/persistent-state.h \
	src/topology/member/role.c src/topology/member/role.h \
	src/topology/member/upstream.c src/topology/member/upstream.h \
	src/topology/member/shutdown.c src/topology/member/shutdown.h

libprotocol_a_SOURCES = \
	src/protocol/accounts.h \
	src/protocol/agent.h \
	src/protocol/announcement.c src/protocol/announcement.h \
	src/protocol/backup.h \
	src/protocol/desired-state.c src/protocol/desired-state.h \
	src/protocol/upstream.c src/protocol/upstream.h \
	src/protocol/export.h \
	src/protocol/redis.h \
	src/protocol/redis-damage.c src/protocol/redis-damage.h \
	src/protocol/router.h

libapi_a_SOURCES = \
	src/api/field.c src/api/field.h \
	src/api/image.c src/api/image.h \
	src/api/kind.c src/api/kind.h \
	src/api/names.c src/api/names.h \
	src/api/pod.c src/api/pod.h \
	src/api/apps/application.c src/api/apps/application.h \
	src/api/apps/webapp.c src/api/apps/webapp.h \
	src/api/mysql/account.c src/api/mysql/account.h \
	src/api/mysql/backup.c src/api/mysql/backup.h \
	src/api/mysql/backup-object.c src/api/mysql/backup-object.h \
	src/api/mysql/cluster.c src/api/mysql/cluster.h \
	src/api/mysql/connection.c src/api/mysql/connection.h \
	src/api/mysql/cron.c src/api/mysql/cron.h \
	src/api/mysql/grant.c src/api/mysql/grant.h \
	src/api/mysql/operation.c src/api/mysql/operation.h \
	src/api/mysql/password-hash.c src/api/mysql/password-hash.h \
	src/api/mysql/pod-extras.c src/api/mysql/pod-extras.h \
	src/api/mysql/reserved.c src/api/mysql/reserved.h \
	src/api/mysql/router.c src/api/mysql/router.h \
	src/api/mysql/service.c src/api/mysql/service.h \
	src/api/mysql/settings.c src/api/mysql/settings.h \
	src/api/mysql/source.c src/api/mysql/source.h \
	src/api/mysql/tls.c src/api/mysql/tls.h \
	src/api/mysql/upgrade-path.c src/api/mysql/upgrade-path.h \
	src/api/mysql/version.c src/api/mysql/version.h \
	src/api/redis/cluster.c src/api/redis/cluster.h

libmysql_a_SOURCES = \
	src/mysql/accounts/account-row.c src/mysql/accounts/account-row.h \
	src/mysql/accounts/confine.c src/mysql/accounts/confine.h \
	src/mysql/accounts/console.c src/mysql/accounts/console.h \
	src/mysql/accounts/desired.c src/mysql/accounts/desired.h \
	src/mysql/accounts/import/dump-accounts.c src/mysql/accounts/import/dump-accounts.h \
	src/mysql/accounts/import/plan.c src/mysql/accounts/import/plan.h \
	src/mysql/accounts/import/rows.c src/mysql/accounts/import/rows.h \
	src/mysql/accounts/import/target.c src/mysql/accounts/import/target.h \
	src/mysql/accounts/local-scope.c src/mysql/accounts/local-scope.h \
	src/mysql/accounts/login.c src/mysql/accounts/login.h \
	src/mysql/accounts/migration.c src/mysql/accounts/migration.h \
	src/mysql/accounts/placeholder.c src/mysql/accounts/placeholder.h \
	src/mysql/accounts/privileges.c src/mysql/accounts/privileges.h \
	src/mysql/accounts/retire.c src/mysql/accounts/retire.h \
	src/mysql/accounts/root.c src/mysql/accounts/root.h \
	src/mysql/accounts/system.c src/mysql/accounts/system.h \
	src/mysql/binlog/purge.c src/mysql/binlog/purge.h \
	src/mysql/binlog/reader.c src/mysql/binlog/reader.h \
	src/mysql/binlog/stream.c src/mysql/binlog/stream.h \
	src/mysql/client/scanner.c src/mysql/client/scanner.h \
	src/mysql/client/script.c src/mysql/client/script.h \
	src/mysql/client/sql.c src/mysql/client/sql.h \
	src/mysql/client/tokens.c src/mysql/client/tokens.h \
	src/mysql/server/access.c src/mysql/server/access.h \
	src/mysql/server/applier-progress.c src/mysql/server/applier-progress.h \
	src/mysql/server/drain.c src/mysql/server/drain.h \
	src/mysql/server/guard.h \
	src/mysql/server/initialize.c src/mysql/server/initialize.h \
	src/mysql/server/keyless.c src/mysql/server/keyless.h \
	src/mysql/server/live-settings.c src/mysql/server/live-settings.h \
	src/mysql/server/options.c src/mysql/server/options.h \
	src/mysql/server/plugins.c src/mysql/server/plugins.h \
	src/mysql/server/paths.h \
	src/mysql/server/process.c src/mysql/server/process.h \
	src/mysql/server/redact.c src/mysql/server/redact.h \
	src/mysql/server/replication.c src/mysql/server/replication.h \
	src/mysql/server/rsa-key.c src/mysql/server/rsa-key.h \
	src/mysql/server/scheduled-events.c src/mysql/server/scheduled-events.h \
	src/mysql/server/session-queries.h \
	src/mysql/server/sessions.c src/mysql/server/sessions.h \
	src/mysql/server/sizing.c src/mysql/server/sizing.h \
	src/mysql/upstream/channel.c src/mysql/upstream/channel.h \
	src/mysql/upstream/account-failure.c src/mysql/upstream/account-failure.h \
	src/mysql/upstream/position.c src/mysql/upstream/position.h \
	src/mysql/server/status.c src/mysql/server/status.h \
	src/mysql/server/tls.c src/mysql/server/tls.h \
	src/mysql/upstream/connection.c src/mysql/upstream/connection.h

libclient_a_SOURCES = \
	src/client/change.c src/client/change.h \
	src/client/daemon.c src/client/daemon.h \
	src/client/dbus.c src/client/dbus.h \
	src/client/event.c src/client/event.h \
	src/client/job.c src/client/job.h \
	src/client/resource.c src/client/resource.h \
	src/client/restore.c src/client/restore.h \
	src/client/view.c src/client/view.h \
	src/client/view-field.c src/client/view-field.h

libcontrollers_a_SOURCES = \
	src/controllers/application/controller.c src/controllers/application/controller.h \
	src/controllers/common/deployment-status.c src/controllers/common/deployment-status.h \
	src/controllers/common/mirror.c src/controllers/common/mirror.h \
	src/controllers/common/pod.c src/controllers/common/pod.h \
	src/controllers/common/retained.c src/controllers/common/retained.h \
	src/controllers/common/secret.c src/controllers/common/secret.h \
	src/controllers/common/stateful.c src/controllers/common/stateful.h \
	src/controllers/mysql/controller.c src/controllers/mysql/controller.h \
	src/controllers/mysql/account/account-set.c src/controllers/mysql/account/account-set.h \
	src/controllers/mysql/account/decide.c src/controllers/mysql/account/decide.h \
	src/controllers/mysql/account/login-sync.c src/controllers/mysql/account/login-sync.h \
	src/controllers/mysql/account/move.c src/controllers/mysql/account/move.h \
	src/controllers/mysql/account/old-password.c src/controllers/mysql/account/old-password.h \
	src/controllers/mysql/account/resource.c src/controllers/mysql/account/resource.h \
	src/controllers/mysql/account/sync.c src/controllers/mysql/account/sync.h \
	src/controllers/mysql/backup/archiver-link.c src/controllers/mysql/backup/archiver-link.h \
	src/controllers/mysql/backup/backup-set.c src/controllers/mysql/backup/backup-set.h \
	src/controllers/mysql/backup/children.c src/controllers/mysql/backup/children.h \
	src/controllers/mysql/backup/context.c src/controllers/mysql/backup/context.h \
	src/controllers/mysql/backup/decide.c src/controllers/mysql/backup/decide.h \
	src/controllers/mysql/backup/drill.c src/controllers/mysql/backup/drill.h \
	src/controllers/mysql/backup/job.c src/controllers/mysql/backup/job.h \
	src/controllers/mysql/backup/plan.c src/controllers/mysql/backup/plan.h \
	src/controllers/mysql/backup/pod.c src/controllers/mysql/backup/pod.h \
	src/controllers/mysql/backup/repair.c src/controllers/mysql/backup/repair.h \
	src/controllers/mysql/backup/resource.c src/controllers/mysql/backup/resource.h \
	src/controllers/mysql/backup/source.c src/controllers/mysql/backup/source.h \
	src/controllers/mysql/backup/state.h \
	src/controllers/mysql/backup/status.c src/controllers/mysql/backup/status.h \
	src/controllers/mysql/backup/tracker.c src/controllers/mysql/backup/tracker.h \
	src/controllers/mysql/bootstrap/bootstrap.c src/controllers/mysql/bootstrap/bootstrap.h \
	src/controllers/mysql/bootstrap/fill.c src/controllers/mysql/bootstrap/fill.h \
	src/controllers/mysql/bootstrap/init.c src/controllers/mysql/bootstrap/init.h \
	src/controllers/mysql/bootstrap/restore.c src/controllers/mysql/bootstrap/restore.h \
	src/controllers/mysql/bootstrap/restore-retry.c src/controllers/mysql/bootstrap/restore-retry.h \
	src/controllers/mysql/bootstrap/seed.c src/controllers/mysql/bootstrap/seed.h \
	src/controllers/mysql/bootstrap/seed-watch.c src/controllers/mysql/bootstrap/seed-watch.h \
	src/controllers/mysql/bootstrap/store-check.c src/controllers/mysql/bootstrap/store-check.h \
	src/controllers/mysql/bootstrap/volumes.c src/controllers/mysql/bootstrap/volumes.h \
	src/controllers/mysql/cluster/cluster.c src/controllers/mysql/cluster/cluster.h \
	src/controllers/mysql/cluster/config.c src/controllers/mysql/cluster/config.h \
	src/controllers/mysql/cluster/credential-cache.c src/controllers/mysql/cluster/credential-cache.h \
	src/controllers/mysql/cluster/data-version.c src/controllers/mysql/cluster/data-version.h \
	src/controllers/mysql/cluster/decide.c src/controllers/mysql/cluster/decide.h \
	src/controllers/mysql/cluster/diagnose.c src/controllers/mysql/cluster/diagnose.h \
	src/controllers/mysql/cluster/failover-ready.c src/controllers/mysql/cluster/failover-ready.h \
	src/controllers/mysql/cluster/source-status.c src/controllers/mysql/cluster/source-status.h \
	src/controllers/mysql/cluster/observation.h \
	src/controllers/mysql/cluster/pods.c src/controllers/mysql/cluster/pods.h \
	src/controllers/mysql/cluster/reference.c src/controllers/mysql/cluster/reference.h \
	src/controllers/mysql/cluster/retrying-request.c src/controllers/mysql/cluster/retrying-request.h \
	src/controllers/mysql/cluster/spec-fallback.c src/controllers/mysql/cluster/spec-fallback.h \
	src/controllers/mysql/cluster/status.c src/controllers/mysql/cluster/status.h \
	src/controllers/mysql/cluster/step-trigger.c src/controllers/mysql/cluster/step-trigger.h \
	src/controllers/mysql/cluster/timing.c src/controllers/mysql/cluster/timing.h \
	src/controllers/mysql/cluster/upgrade.c src/controllers/mysql/cluster/upgrade.h \
	src/controllers/mysql/failover/agent-link.c src/controllers/mysql/failover/agent-link.h \
	src/controllers/mysql/failover/failover.c src/controllers/mysql/failover/failover.h \
	src/controllers/mysql/failover/record-store.c src/controllers/mysql/failover/record-store.h \
	src/controllers/mysql/failover/state.h \
	src/controllers/mysql/operation/decide.c src/controllers/mysql/operation/decide.h \
	src/controllers/mysql/operation/job.c src/controllers/mysql/operation/job.h \
	src/controllers/mysql/operation/queue.c src/controllers/mysql/operation/queue.h \
	src/controllers/mysql/operation/resource.c src/controllers/mysql/operation/resource.h \
	src/controllers/mysql/operation/status.c src/controllers/mysql/operation/status.h \
	src/controllers/mysql/resources/certificates.c src/controllers/mysql/resources/certificates.h \
	src/controllers/mysql/resources/children.c src/controllers/mysql/resources/children.h \
	src/controllers/mysql/resources/credentials.c src/controllers/mysql/resources/credentials.h \
	src/controllers/mysql/resources/daemon-set.c src/controllers/mysql/resources/daemon-set.h \
	src/controllers/mysql/resources/secret-data.c src/controllers/mysql/resources/secret-data.h \
	src/controllers/mysql/resources/source-secrets.c src/controllers/mysql/resources/source-secrets.h \
	src/controllers/mysql/resources/stateful-set.c src/controllers/mysql/resources/stateful-set.h \
	src/controllers/mysql/resources/storage.c src/controllers/mysql/resources/storage.h \
	src/controllers/mysql/rollout/decide.c src/controllers/mysql/rollout/decide.h \
	src/controllers/mysql/rollout/describe.c src/controllers/mysql/rollout/describe.h \
	src/controllers/mysql/rollout/driver.c src/controllers/mysql/rollout/driver.h \
	src/controllers/mysql/routing/endpoints.c src/controllers/mysql/routing/endpoints.h \
	src/controllers/mysql/routing/router-plan.c src/controllers/mysql/routing/router-plan.h \
	src/controllers/mysql/routing/routers.c src/controllers/mysql/routing/routers.h \
	src/controllers/mysql/routing/routing.c src/controllers/mysql/routing/routing.h \
	src/controllers/mysql/routing/slice-writer.c src/controllers/mysql/routing/slice-writer.h \
	src/controllers/mysql/routing/state.h \
	src/controllers/webapp/children.c src/controllers/webapp/children.h \
	src/controllers/webapp/controller.c src/controllers/webapp/controller.h

if WITH_REDIS
libcontrollers_a_SOURCES += \
	src/controllers/redis/controller.c src/controllers/redis/controller.h \
	src/controllers/redis/observe.c src/controllers/redis/observe.h \
	src/controllers/redis/poll.c src/controllers/redis/poll.h \
	src/controllers/redis/reconcile.c src/controllers/redis/reconcile.h \
	src/controllers/redis/status.c src/controllers/redis/status.h \
	src/controllers/redis/summary.c src/controllers/redis/summary.h \
	src/controllers/redis/decide/balance.c src/controllers/redis/decide/balance.h \
	src/controllers/redis/decide/damage.c src/controllers/redis/decide/damage.h \
	src/controllers/redis/decide/decide.c src/controllers/redis/decide/decide.h \
	src/controllers/redis/decide/decision.c src/controllers/redis/decide/decision.h \
	src/controllers/redis/decide/layout.c src/controllers/redis/decide/layout.h \
	src/controllers/redis/decide/membership.c src/controllers/redis/decide/membership.h \
	src/controllers/redis/decide/placement.c src/controllers/redis/decide/placement.h \
	src/controllers/redis/decide/rollout.c src/controllers/redis/decide/rollout.h \
	src/controllers/redis/decide/tls.c src/controllers/redis/decide/tls.h \
	src/controllers/redis/members/connection.c src/controllers/redis/members/connection.h \
	src/controllers/redis/members/decision-input.c src/controllers/redis/members/decision-input.h \
	src/controllers/redis/members/migration.c src/controllers/redis/members/migration.h \
	src/controllers/redis/members/query.c src/controllers/redis/members/query.h \
	src/controllers/redis/members/report.c src/controllers/redis/members/report.h \
	src/controllers/redis/members/slots.c src/controllers/redis/members/slots.h \
	src/controllers/redis/resources/certificates.c src/controllers/redis/resources/certificates.h \
	src/controllers/redis/resources/children.c src/controllers/redis/resources/children.h \
	src/controllers/redis/resources/credentials.c src/controllers/redis/resources/credentials.h \
	src/controllers/redis/resources/inventory.c src/controllers/redis/resources/inventory.h \
	src/controllers/redis/resources/metadata.c src/controllers/redis/resources/metadata.h
endif

libcmd_mysqlopd_a_SOURCES = \
	src/cmd/mysqlopd/cert-dir.c src/cmd/mysqlopd/cert-dir.h \
	src/cmd/mysqlopd/conf-file.c src/cmd/mysqlopd/conf-file.h \
	src/cmd/mysqlopd/controller-manager.c src/cmd/mysqlopd/controller-manager.h \
	src/cmd/mysqlopd/controllers.c src/cmd/mysqlopd/controllers.h \
	src/cmd/mysqlopd/daemon.c src/cmd/mysqlopd/daemon.h \
	src/cmd/mysqlopd/http-endpoints.c src/cmd/mysqlopd/http-endpoints.h \
	src/cmd/mysqlopd/leadership.c src/cmd/mysqlopd/leadership.h \
	src/cmd/mysqlopd/options.c src/cmd/mysqlopd/options.h \
	src/cmd/mysqlopd/server-cache.c src/cmd/mysqlopd/server-cache.h \
	src/cmd/mysqlopd/site-watch.c src/cmd/mysqlopd/site-watch.h \
	src/cmd/mysqlopd/status.c src/cmd/mysqlopd/status.h \
	src/cmd/mysqlopd/upgradeable.c src/cmd/mysqlopd/upgradeable.h \
	src/cmd/mysqlopd/dbus/bus.c src/cmd/mysqlopd/dbus/bus.h \
	src/cmd/mysqlopd/dbus/call.c src/cmd/mysqlopd/dbus/call.h \
	src/cmd/mysqlopd/dbus/change.c src/cmd/mysqlopd/dbus/change.h \
	src/cmd/mysqlopd/dbus/cluster.c src/cmd/mysqlopd/dbus/cluster.h \
	src/cmd/mysqlopd/dbus/context.c src/cmd/mysqlopd/dbus/context.h \
	src/cmd/mysqlopd/dbus/job.c src/cmd/mysqlopd/dbus/job.h \
	src/cmd/mysqlopd/dbus/log-control.c src/cmd/mysqlopd/dbus/log-control.h \
	src/cmd/mysqlopd/dbus/manager.c src/cmd/mysqlopd/dbus/manager.h \
	src/cmd/mysqlopd/dbus/object.c src/cmd/mysqlopd/dbus/object.h \
	src/cmd/mysqlopd/dbus/read.c src/cmd/mysqlopd/dbus/read.h \
	src/cmd/mysqlopd/dbus/resource.c src/cmd/mysqlopd/dbus/resource.h \
	src/cmd/mysqlopd/metrics/cluster-metrics.c src/cmd/mysqlopd/metrics/cluster-metrics.h \
	src/cmd/mysqlopd/metrics/daemon-metrics.c src/cmd/mysqlopd/metrics/daemon-metrics.h \
	src/cmd/mysqlopd/metrics/token-auth.c src/cmd/mysqlopd/metrics/token-auth.h \
	src/cmd/mysqlopd/webhook/admission.c src/cmd/mysqlopd/webhook/admission.h \
	src/cmd/mysqlopd/webhook/issuer.c src/cmd/mysqlopd/webhook/issuer.h \
	src/cmd/mysqlopd/webhook/server.c src/cmd/mysqlopd/webhook/server.h

libcmd_mysqlop_agent_a_SOURCES = \
	src/cmd/mysqlop-agent/agent.c src/cmd/mysqlop-agent/agent.h \
	src/cmd/mysqlop-agent/dns.c src/cmd/mysqlop-agent/dns.h \
	src/cmd/mysqlop-agent/identity.c src/cmd/mysqlop-agent/identity.h \
	src/cmd/mysqlop-agent/init/files.c src/cmd/mysqlop-agent/init/files.h \
	src/cmd/mysqlop-agent/init/progress.c src/cmd/mysqlop-agent/init/progress.h \
	src/cmd/mysqlop-agent/init/run.c src/cmd/mysqlop-agent/init/run.h \
	src/cmd/mysqlop-agent/init/runner.c src/cmd/mysqlop-agent/init/runner.h \
	src/cmd/mysqlop-agent/install.c src/cmd/mysqlop-agent/install.h \
	src/cmd/mysqlop-agent/instructions.c src/cmd/mysqlop-agent/instructions.h \
	src/cmd/mysqlop-agent/step-runner.c src/cmd/mysqlop-agent/step-runner.h \
	src/cmd/mysqlop-agent/steps.c src/cmd/mysqlop-agent/steps.h \
	src/cmd/mysqlop-agent/tls-files.c src/cmd/mysqlop-agent/tls-files.h \
	src/cmd/mysqlop-agent/accounts/login-cache.c src/cmd/mysqlop-agent/accounts/login-cache.h \
	src/cmd/mysqlop-agent/accounts/migrator.c src/cmd/mysqlop-agent/accounts/migrator.h \
	src/cmd/mysqlop-agent/accounts/reconciler.c src/cmd/mysqlop-agent/accounts/reconciler.h \
	src/cmd/mysqlop-agent/mysqld/config-manager.c src/cmd/mysqlop-agent/mysqld/config-manager.h \
	src/cmd/mysqlop-agent/mysqld/exit-watch.c src/cmd/mysqlop-agent/mysqld/exit-watch.h \
	src/cmd/mysqlop-agent/mysqld/login.h \
	src/cmd/mysqlop-agent/mysqld/monitor.c src/cmd/mysqlop-agent/mysqld/monitor.h \
	src/cmd/mysqlop-agent/mysqld/oom.c src/cmd/mysqlop-agent/mysqld/oom.h \
	src/cmd/mysqlop-agent/mysqld/secrets.c src/cmd/mysqlop-agent/mysqld/secrets.h \
	src/cmd/mysqlop-agent/mysqld/slow-log.c src/cmd/mysqlop-agent/mysqld/slow-log.h \
	src/cmd/mysqlop-agent/mysqld/supervisor.c src/cmd/mysqlop-agent/mysqld/supervisor.h \
	src/cmd/mysqlop-agent/redis/aof.c src/cmd/mysqlop-agent/redis/aof.h \
	src/cmd/mysqlop-agent/redis/nodes-conf.c src/cmd/mysqlop-agent/redis/nodes-conf.h \
	src/cmd/mysqlop-agent/redis/placeholder.c src/cmd/mysqlop-agent/redis/placeholder.h \
	src/cmd/mysqlop-agent/redis/start.c src/cmd/mysqlop-agent/redis/start.h \
	src/cmd/mysqlop-agent/redis/volume.c src/cmd/mysqlop-agent/redis/volume.h \
	src/cmd/mysqlop-agent/replication/backlog-meter.c src/cmd/mysqlop-agent/replication/backlog-meter.h \
	src/cmd/mysqlop-agent/replication/binlog-access.c src/cmd/mysqlop-agent/replication/binlog-access.h \
	src/cmd/mysqlop-agent/replication/clone.c src/cmd/mysqlop-agent/replication/clone.h \
	src/cmd/mysqlop-agent/replication/donor.c src/cmd/mysqlop-agent/replication/donor.h \
	src/cmd/mysqlop-agent/replication/errant.c src/cmd/mysqlop-agent/replication/errant.h \
	src/cmd/mysqlop-agent/replication/primary-tasks.c src/cmd/mysqlop-agent/replication/primary-tasks.h \
	src/cmd/mysqlop-agent/replication/readers.c src/cmd/mysqlop-agent/replication/readers.h \
	src/cmd/mysqlop-agent/replication/rewind.c src/cmd/mysqlop-agent/replication/rewind.h \
	src/cmd/mysqlop-agent/replication/source-check.c src/cmd/mysqlop-agent/replication/source-check.h \
	src/cmd/mysqlop-agent/replication/workload.c src/cmd/mysqlop-agent/replication/workload.h \
	src/cmd/mysqlop-agent/server/announcer.c src/cmd/mysqlop-agent/server/announcer.h \
	src/cmd/mysqlop-agent/server/daemon-links.c src/cmd/mysqlop-agent/server/daemon-links.h \
	src/cmd/mysqlop-agent/server/listener.c src/cmd/mysqlop-agent/server/listener.h \
	src/cmd/mysqlop-agent/server/metrics.c src/cmd/mysqlop-agent/server/metrics.h \
	src/cmd/mysqlop-agent/server/metrics-sample.c src/cmd/mysqlop-agent/server/metrics-sample.h \
	src/cmd/mysqlop-agent/server/peers.c src/cmd/mysqlop-agent/server/peers.h \
	src/cmd/mysqlop-agent/server/report-builder.c src/cmd/mysqlop-agent/server/report-builder.h \
	src/cmd/mysqlop-agent/server/reporter.c src/cmd/mysqlop-agent/server/reporter.h \
	src/cmd/mysqlop-agent/upstream/access.c src/cmd/mysqlop-agent/upstream/access.h \
	src/cmd/mysqlop-agent/upstream/check.c src/cmd/mysqlop-agent/upstream/check.h \
	src/cmd/mysqlop-agent/upstream/describe.c src/cmd/mysqlop-agent/upstream/describe.h \
	src/cmd/mysqlop-agent/upstream/takeover.c src/cmd/mysqlop-agent/upstream/takeover.h \
	src/cmd/mysqlop-agent/upstream/lag.c src/cmd/mysqlop-agent/upstream/lag.h \
	src/cmd/mysqlop-agent/volume/disk-check.c src/cmd/mysqlop-agent/volume/disk-check.h \
	src/cmd/mysqlop-agent/volume/retention.c src/cmd/mysqlop-agent/volume/retention.h \
	src/cmd/mysqlop-agent/volume/unarchived.c src/cmd/mysqlop-agent/volume/unarchived.h \
	src/cmd/mysqlop-agent/volume/volume.c src/cmd/mysqlop-agent/volume/volume.h

libcmd_mysqlop_backup_a_SOURCES = \
	src/cmd/mysqlop-backup/config.c src/cmd/mysqlop-backup/config.h \
	src/cmd/mysqlop-backup/discovery.c src/cmd/mysqlop-backup/discovery.h \
	src/cmd/mysqlop-backup/drill/checksums.c src/cmd/mysqlop-backup/drill/checksums.h \
	src/cmd/mysqlop-backup/drill/drill.c src/cmd/mysqlop-backup/drill/drill.h \
	src/cmd/mysqlop-backup/drill/scrub.c src/cmd/mysqlop-backup/drill/scrub.h \
	src/cmd/mysqlop-backup/failure.c src/cmd/mysqlop-backup/failure.h \
	src/cmd/mysqlop-backup/keyring.c src/cmd/mysqlop-backup/keyring.h \
	src/cmd/mysqlop-backup/server-position.c src/cmd/mysqlop-backup/server-position.h \
	src/cmd/mysqlop-backup/target-volume.c src/cmd/mysqlop-backup/target-volume.h \
	src/cmd/mysqlop-backup/temporary-mysqld.c src/cmd/mysqlop-backup/temporary-mysqld.h \
	src/cmd/mysqlop-backup/archiver/archiver.c src/cmd/mysqlop-backup/archiver/archiver.h \
	src/cmd/mysqlop-backup/archiver/binlog-streamer.c src/cmd/mysqlop-backup/archiver/binlog-streamer.h \
	src/cmd/mysqlop-backup/archiver/progress.c src/cmd/mysqlop-backup/archiver/progress.h \
	src/cmd/mysqlop-backup/archiver/pruner.c src/cmd/mysqlop-backup/archiver/pruner.h \
	src/cmd/mysqlop-backup/archiver/rekey.c src/cmd/mysqlop-backup/archiver/rekey.h \
	src/cmd/mysqlop-backup/archiver/server.c src/cmd/mysqlop-backup/archiver/server.h \
	src/cmd/mysqlop-backup/archiver/spool.c src/cmd/mysqlop-backup/archiver/spool.h \
	src/cmd/mysqlop-backup/archiver/state.c src/cmd/mysqlop-backup/archiver/state.h \
	src/cmd/mysqlop-backup/archiver/store-server.c src/cmd/mysqlop-backup/archiver/store-server.h \
	src/cmd/mysqlop-backup/export/definition.c src/cmd/mysqlop-backup/export/definition.h \
	src/cmd/mysqlop-backup/export/dump.c src/cmd/mysqlop-backup/export/dump.h \
	src/cmd/mysqlop-backup/export/export.c src/cmd/mysqlop-backup/export/export.h \
	src/cmd/mysqlop-backup/export/generated.c src/cmd/mysqlop-backup/export/generated.h \
	src/cmd/mysqlop-backup/export/json-literal.c src/cmd/mysqlop-backup/export/json-literal.h \
	src/cmd/mysqlop-backup/export/json-types.c src/cmd/mysqlop-backup/export/json-types.h \
	src/cmd/mysqlop-backup/export/literal.c src/cmd/mysqlop-backup/export/literal.h \
	src/cmd/mysqlop-backup/export/offer.c src/cmd/mysqlop-backup/export/offer.h \
	src/cmd/mysqlop-backup/export/selection.c src/cmd/mysqlop-backup/export/selection.h \
	src/cmd/mysqlop-backup/export/table.c src/cmd/mysqlop-backup/export/table.h \
	src/cmd/mysqlop-backup/format/archive.c src/cmd/mysqlop-backup/format/archive.h \
	src/cmd/mysqlop-backup/format/catalog.c src/cmd/mysqlop-backup/format/catalog.h \
	src/cmd/mysqlop-backup/format/cipher.c src/cmd/mysqlop-backup/format/cipher.h \
	src/cmd/mysqlop-backup/format/document.c src/cmd/mysqlop-backup/format/document.h \
	src/cmd/mysqlop-backup/format/findings.c src/cmd/mysqlop-backup/format/findings.h \
	src/cmd/mysqlop-backup/format/layout.c src/cmd/mysqlop-backup/format/layout.h \
	src/cmd/mysqlop-backup/format/manifest.c src/cmd/mysqlop-backup/format/manifest.h \
	src/cmd/mysqlop-backup/format/pack.c src/cmd/mysqlop-backup/format/pack.h \
	src/cmd/mysqlop-backup/format/retention.c src/cmd/mysqlop-backup/format/retention.h \
	src/cmd/mysqlop-backup/format/segment.c src/cmd/mysqlop-backup/format/segment.h \
	src/cmd/mysqlop-backup/format/tar.c src/cmd/mysqlop-backup/format/tar.h \
	src/cmd/mysqlop-backup/format/window.c src/cmd/mysqlop-backup/format/window.h \
	src/cmd/mysqlop-backup/restore/applier.c src/cmd/mysqlop-backup/restore/applier.h \
	src/cmd/mysqlop-backup/restore/recovery.c src/cmd/mysqlop-backup/restore/recovery.h \
	src/cmd/mysqlop-backup/restore/relay-log.c src/cmd/mysqlop-backup/restore/relay-log.h \
	src/cmd/mysqlop-backup/restore/replay.c src/cmd/mysqlop-backup/restore/replay.h \
	src/cmd/mysqlop-backup/restore/restore.c src/cmd/mysqlop-backup/restore/restore.h \
	src/cmd/mysqlop-backup/seed/accounts.c src/cmd/mysqlop-backup/seed/accounts.h \
	src/cmd/mysqlop-backup/seed/adopt.c src/cmd/mysqlop-backup/seed/adopt.h \
	src/cmd/mysqlop-backup/seed/checks.c src/cmd/mysqlop-backup/seed/checks.h \
	src/cmd/mysqlop-backup/seed/clone.c src/cmd/mysqlop-backup/seed/clone.h \
	src/cmd/mysqlop-backup/seed/copy.c src/cmd/mysqlop-backup/seed/copy.h \
	src/cmd/mysqlop-backup/seed/dump.c src/cmd/mysqlop-backup/seed/dump.h \
	src/cmd/mysqlop-backup/seed/history.c src/cmd/mysqlop-backup/seed/history.h \
	src/cmd/mysqlop-backup/seed/programs.c src/cmd/mysqlop-backup/seed/programs.h \
	src/cmd/mysqlop-backup/seed/progress.c src/cmd/mysqlop-backup/seed/progress.h \
	src/cmd/mysqlop-backup/seed/read-view.c src/cmd/mysqlop-backup/seed/read-view.h \
	src/cmd/mysqlop-backup/seed/request.c src/cmd/mysqlop-backup/seed/request.h \
	src/cmd/mysqlop-backup/seed/schema.c src/cmd/mysqlop-backup/seed/schema.h \
	src/cmd/mysqlop-backup/seed/seed.c src/cmd/mysqlop-backup/seed/seed.h \
	src/cmd/mysqlop-backup/seed/spatial.c src/cmd/mysqlop-backup/seed/spatial.h \
	src/cmd/mysqlop-backup/snapshot/bandwidth.c src/cmd/mysqlop-backup/snapshot/bandwidth.h \
	src/cmd/mysqlop-backup/snapshot/donor.c src/cmd/mysqlop-backup/snapshot/donor.h \
	src/cmd/mysqlop-backup/snapshot/snapshot.c src/cmd/mysqlop-backup/snapshot/snapshot.h \
	src/cmd/mysqlop-backup/store/archiver-client.c src/cmd/mysqlop-backup/store/archiver-client.h \
	src/cmd/mysqlop-backup/store/directory.c src/cmd/mysqlop-backup/store/directory.h \
	src/cmd/mysqlop-backup/store/open.c src/cmd/mysqlop-backup/store/open.h \
	src/cmd/mysqlop-backup/store/retry.c src/cmd/mysqlop-backup/store/retry.h \
	src/cmd/mysqlop-backup/store/s3.c src/cmd/mysqlop-backup/store/s3.h \
	src/cmd/mysqlop-backup/store/s3-bucket.c src/cmd/mysqlop-backup/store/s3-bucket.h \
	src/cmd/mysqlop-backup/store/s3-proxy.c src/cmd/mysqlop-backup/store/s3-proxy.h \
	src/cmd/mysqlop-backup/store/s3-signature.c src/cmd/mysqlop-backup/store/s3-signature.h \
	src/cmd/mysqlop-backup/store/store.c src/cmd/mysqlop-backup/store/store.h \
	src/cmd/mysqlop-backup/store/throttle.c src/cmd/mysqlop-backup/store/throttle.h \
	src/cmd/mysqlop-backup/store/transfer.c src/cmd/mysqlop-backup/store/transfer.h \
	src/cmd/mysqlop-backup/store/via-archiver.c src/cmd/mysqlop-backup/store/via-archiver.h \
	src/cmd/mysqlop-backup/store/xml.c src/cmd/mysqlop-backup/store/xml.h \
	src/cmd/mysqlop-backup/verbs/decrypt.c src/cmd/mysqlop-backup/verbs/decrypt.h \
	src/cmd/mysqlop-backup/verbs/delete.c src/cmd/mysqlop-backup/verbs/delete.h \
	src/cmd/mysqlop-backup/verbs/inspect.c src/cmd/mysqlop-backup/verbs/inspect.h \
	src/cmd/mysqlop-backup/verbs/keys.c src/cmd/mysqlop-backup/verbs/keys.h \
	src/cmd/mysqlop-backup/verbs/list.c src/cmd/mysqlop-backup/verbs/list.h \
	src/cmd/mysqlop-backup/verbs/survey.c src/cmd/mysqlop-backup/verbs/survey.h \
	src/cmd/mysqlop-backup/verbs/transaction-summary.c src/cmd/mysqlop-backup/verbs/transaction-summary.h \
	src/cmd/mysqlop-backup/verbs/transactions.c src/cmd/mysqlop-backup/verbs/transactions.h \
	src/cmd/mysqlop-backup/verbs/verb.h \
	src/cmd/mysqlop-backup/verify/innodb-page.c src/cmd/mysqlop-backup/verify/innodb-page.h \
	src/cmd/mysqlop-backup/verify/tablespace.c src/cmd/mysqlop-backup/verify/tablespace.h \
	src/cmd/mysqlop-backup/verify/verify.c src/cmd/mysqlop-backup/verify/verify.h

libcmd_mysqlop_router_a_SOURCES = \
	src/cmd/mysqlop-router/address-book.c src/cmd/mysqlop-router/address-book.h \
	src/cmd/mysqlop-router/balancer.c src/cmd/mysqlop-router/balancer.h \
	src/cmd/mysqlop-router/forwarder.c src/cmd/mysqlop-router/forwarder.h \
	src/cmd/mysqlop-router/member-link.c src/cmd/mysqlop-router/member-link.h \
	src/cmd/mysqlop-router/members.c src/cmd/mysqlop-router/members.h \
	src/cmd/mysqlop-router/relay.c src/cmd/mysqlop-router/relay.h \
	src/cmd/mysqlop-router/resolver.c src/cmd/mysqlop-router/resolver.h \
	src/cmd/mysqlop-router/router.c src/cmd/mysqlop-router/router.h \
	src/cmd/mysqlop-router/routes.c src/cmd/mysqlop-router/routes.h \
	src/cmd/mysqlop-router/state-file.c src/cmd/mysqlop-router/state-file.h \
	src/cmd/mysqlop-router/statistics.c src/cmd/mysqlop-router/statistics.h \
	src/cmd/mysqlop-router/stream-parser.c src/cmd/mysqlop-router/stream-parser.h

libcmd_mysqlopctl_a_SOURCES = \
	src/cmd/mysqlopctl/activity.c src/cmd/mysqlopctl/activity.h \
	src/cmd/mysqlopctl/complete.c src/cmd/mysqlopctl/complete.h \
	src/cmd/mysqlopctl/exit-status.h \
	src/cmd/mysqlopctl/options.c src/cmd/mysqlopctl/options.h \
	src/cmd/mysqlopctl/suggest.c src/cmd/mysqlopctl/suggest.h \
	src/cmd/mysqlopctl/verb-table.c src/cmd/mysqlopctl/verb-table.h \
	src/cmd/mysqlopctl/wait.c src/cmd/mysqlopctl/wait.h \
	src/cmd/mysqlopctl/doctor/doctor.c src/cmd/mysqlopctl/doctor/doctor.h \
	src/cmd/mysqlopctl/doctor/finding.c src/cmd/mysqlopctl/doctor/finding.h \
	src/cmd/mysqlopctl/doctor/survival.c src/cmd/mysqlopctl/doctor/survival.h \
	src/cmd/mysqlopctl/export/export.c src/cmd/mysqlopctl/export/export.h \
	src/cmd/mysqlopctl/export/interrupt.c src/cmd/mysqlopctl/export/interrupt.h \
	src/cmd/mysqlopctl/export/stream.c src/cmd/mysqlopctl/export/stream.h \
	src/cmd/mysqlopctl/import/accounts/statements.c src/cmd/mysqlopctl/import/accounts/statements.h \
	src/cmd/mysqlopctl/import/client.c src/cmd/mysqlopctl/import/client.h \
	src/cmd/mysqlopctl/import/convert.c src/cmd/mysqlopctl/import/convert.h \
	src/cmd/mysqlopctl/import/decompressor.c src/cmd/mysqlopctl/import/decompressor.h \
	src/cmd/mysqlopctl/import/definers.c src/cmd/mysqlopctl/import/definers.h \
	src/cmd/mysqlopctl/import/dialect.c src/cmd/mysqlopctl/import/dialect.h \
	src/cmd/mysqlopctl/import/dump-file.c src/cmd/mysqlopctl/import/dump-file.h \
	src/cmd/mysqlopctl/import/events.c src/cmd/mysqlopctl/import/events.h \
	src/cmd/mysqlopctl/import/finish.c src/cmd/mysqlopctl/import/finish.h \
	src/cmd/mysqlopctl/import/folder/folder.c src/cmd/mysqlopctl/import/folder/folder.h \
	src/cmd/mysqlopctl/import/folder/mydumper.c src/cmd/mysqlopctl/import/folder/mydumper.h \
	src/cmd/mysqlopctl/import/folder/shell.c src/cmd/mysqlopctl/import/folder/shell.h \
	src/cmd/mysqlopctl/import/folder/tsv-file.c src/cmd/mysqlopctl/import/folder/tsv-file.h \
	src/cmd/mysqlopctl/import/import.c src/cmd/mysqlopctl/import/import.h \
	src/cmd/mysqlopctl/import/report.c src/cmd/mysqlopctl/import/report.h \
	src/cmd/mysqlopctl/import/settings.c src/cmd/mysqlopctl/import/settings.h \
	src/cmd/mysqlopctl/install/daemon-kubeconfig.c src/cmd/mysqlopctl/install/daemon-kubeconfig.h \
	src/cmd/mysqlopctl/install/images.c src/cmd/mysqlopctl/install/images.h \
	src/cmd/mysqlopctl/install/install.c src/cmd/mysqlopctl/install/install.h \
	src/cmd/mysqlopctl/install/manifests.c src/cmd/mysqlopctl/install/manifests.h \
	src/cmd/mysqlopctl/install/uninstall.c src/cmd/mysqlopctl/install/uninstall.h \
	src/cmd/mysqlopctl/output/advice.c src/cmd/mysqlopctl/output/advice.h \
	src/cmd/mysqlopctl/output/output.c src/cmd/mysqlopctl/output/output.h \
	src/cmd/mysqlopctl/output/page.c src/cmd/mysqlopctl/output/page.h \
	src/cmd/mysqlopctl/output/pager.c src/cmd/mysqlopctl/output/pager.h \
	src/cmd/mysqlopctl/output/render.c src/cmd/mysqlopctl/output/render.h \
	src/cmd/mysqlopctl/output/table.c src/cmd/mysqlopctl/output/table.h \
	src/cmd/mysqlopctl/report/bundle.c src/cmd/mysqlopctl/report/bundle.h \
	src/cmd/mysqlopctl/report/report.c src/cmd/mysqlopctl/report/report.h \
	src/cmd/mysqlopctl/report/scrub.c src/cmd/mysqlopctl/report/scrub.h \
	src/cmd/mysqlopctl/transport/admin-kubeconfig.c src/cmd/mysqlopctl/transport/admin-kubeconfig.h \
	src/cmd/mysqlopctl/transport/api.c src/cmd/mysqlopctl/transport/api.h \
	src/cmd/mysqlopctl/transport/archiver.c src/cmd/mysqlopctl/transport/archiver.h \
	src/cmd/mysqlopctl/transport/bus.c src/cmd/mysqlopctl/transport/bus.h \
	src/cmd/mysqlopctl/transport/lookup.c src/cmd/mysqlopctl/transport/lookup.h \
	src/cmd/mysqlopctl/transport/member-query.c src/cmd/mysqlopctl/transport/member-query.h \
	src/cmd/mysqlopctl/transport/mysql-client.c src/cmd/mysqlopctl/transport/mysql-client.h \
	src/cmd/mysqlopctl/transport/open.c src/cmd/mysqlopctl/transport/open.h \
	src/cmd/mysqlopctl/transport/root-session.c src/cmd/mysqlopctl/transport/root-session.h \
	src/cmd/mysqlopctl/transport/transport.c src/cmd/mysqlopctl/transport/transport.h \
	src/cmd/mysqlopctl/verbs/backup.c src/cmd/mysqlopctl/verbs/backup.h \
	src/cmd/mysqlopctl/verbs/backups.c src/cmd/mysqlopctl/verbs/backups.h \
	src/cmd/mysqlopctl/verbs/credentials.c src/cmd/mysqlopctl/verbs/credentials.h \
	src/cmd/mysqlopctl/verbs/daemon-warning.c src/cmd/mysqlopctl/verbs/daemon-warning.h \
	src/cmd/mysqlopctl/verbs/events.c src/cmd/mysqlopctl/verbs/events.h \
	src/cmd/mysqlopctl/verbs/help.c src/cmd/mysqlopctl/verbs/help.h \
	src/cmd/mysqlopctl/verbs/job.c src/cmd/mysqlopctl/verbs/job.h \
	src/cmd/mysqlopctl/verbs/list.c src/cmd/mysqlopctl/verbs/list.h \
	src/cmd/mysqlopctl/verbs/logs.c src/cmd/mysqlopctl/verbs/logs.h \
	src/cmd/mysqlopctl/verbs/operation.c src/cmd/mysqlopctl/verbs/operation.h \
	src/cmd/mysqlopctl/verbs/patch.c src/cmd/mysqlopctl/verbs/patch.h \
	src/cmd/mysqlopctl/verbs/queries.c src/cmd/mysqlopctl/verbs/queries.h \
	src/cmd/mysqlopctl/verbs/restore.c src/cmd/mysqlopctl/verbs/restore.h \
	src/cmd/mysqlopctl/verbs/sessions.c src/cmd/mysqlopctl/verbs/sessions.h \
	src/cmd/mysqlopctl/verbs/show.c src/cmd/mysqlopctl/verbs/show.h \
	src/cmd/mysqlopctl/verbs/sql.c src/cmd/mysqlopctl/verbs/sql.h \
	src/cmd/mysqlopctl/verbs/status.c src/cmd/mysqlopctl/verbs/status.h \
	src/cmd/mysqlopctl/verbs/transactions.c src/cmd/mysqlopctl/verbs/transactions.h

# ---- programs

bin_PROGRAMS = mysqlopd mysqlopctl mysqlop-backup
pkglibexec_PROGRAMS = mysqlop-agent mysqlop-router

mysqlopd_SOURCES = src/cmd/mysqlopd/main.c
mysqlopd_LDADD = libcmd-mysqlopd.a $(LAYERS) $(SYSTEM_LIBS)

mysqlop_agent_SOURCES = src/cmd/mysqlop-agent/main.c
mysqlop_agent_LDADD = libcmd-mysqlop-agent.a $(LAYERS) $(SYSTEM_LIBS)

mysqlop_backup_SOURCES = src/cmd/mysqlop-backup/main.c
mysqlop_backup_LDADD = libcmd-mysqlop-backup.a $(LAYERS) $(SYSTEM_LIBS)

mysqlop_router_SOURCES = src/cmd/mysqlop-router/main.c
mysqlop_router_LDADD = libcmd-mysqlop-router.a $(LAYERS) $(SYSTEM_LIBS)

mysqlopctl_SOURCES = src/cmd/mysqlopctl/main.c
mysqlopctl_LDADD = libcmd-mysqlopctl.a $(LAYERS) $(SYSTEM_LIBS)

# ---- data

dbuspolicydir = $(datadir)/dbus-1/system.d
dist_dbuspolicy_DATA = packaging/dbus/com.example.MySQLOperator1.conf

man_MANS = \
	man/com.example.MySQLOperator1.5 man/mysqlop-agent.8 man/mysqlop-backup.8 man/mysqlop-router.8 \
	man/mysqlop.7 man/mysqlopctl.1 man/mysqlopd.8 man/mysqlopd.conf.5

man/%: man/%.scd
	$(AM_V_GEN)$(MKDIR_P) man && $(SCDOC) <$< >$@.tmp && mv $@.tmp $@

.PHONY: image
image: mysqlop-image.tar

mysqlop-image.tar: $(srcdir)/packaging/image/build mysqlopd$(EXEEXT) mysqlop-agent$(EXEEXT) mysqlop-backup$(EXEEXT) \
		mysqlop-router$(EXEEXT) $(mysqld_libraries)
	$(AM_V_GEN)$(srcdir)/packaging/image/build '$(IMAGE)' ./mysqlopd$(EXEEXT) ./mysqlop-agent$(EXEEXT) \
		./mysqlop-backup$(EXEEXT) ./mysqlop-router$(EXEEXT) ./mysqld-preload.so ./mysqld-guard.so \
		"$$(mariadb_config --plugindir)" $@

# These are loaded into the mysqld of any image, so they name no library and have no sanitizer.
mysqld_libraries = mysqld-preload.so mysqld-guard.so
link_for_mysqld = $(AM_V_CCLD)$(CC) $(filter -std=% -W%,$(AM_CFLAGS)) -D_GNU_SOURCE -I$(srcdir)/src $(CPPFLAGS) \
	$(CFLAGS) -fno-sanitize=all -fno-stack-protector -fPIC -shared -nostdlib -o $@ $(filter %.c,$^)

mysqld_preload_sources = \
	src/cmd/mysqlop-agent/mysqld/guard-loader.c \
	src/cmd/mysqlop-agent/mysqld/keep-alive.c \
	src/cmd/mysqlop-agent/mysqld/signal-guard.c
mysqld-preload.so: $(mysqld_preload_sources)
	$(link_for_mysqld)

mysqld_guard_sources = \
	src/cmd/mysqlop-agent/guard/current-database.c src/cmd/mysqlop-agent/guard/current-database.h \
	src/cmd/mysqlop-agent/guard/mysqld.h \
	src/cmd/mysqlop-agent/guard/plugin.c \
	src/cmd/mysqlop-agent/guard/readers.c src/cmd/mysqlop-agent/guard/readers.h \
	src/cmd/mysqlop-agent/guard/rewrite.c src/cmd/mysqlop-agent/guard/rewrite.h \
	src/cmd/mysqlop-agent/guard/session.c src/cmd/mysqlop-agent/guard/session.h \
	src/cmd/mysqlop-agent/guard/standby.c src/cmd/mysqlop-agent/guard/standby.h \
	src/cmd/mysqlop-agent/guard/statements.c src/cmd/mysqlop-agent/guard/statements.h \
	src/cmd/mysqlop-agent/guard/target.c src/cmd/mysqlop-agent/guard/target.h
mysqld-guard.so: $(mysqld_guard_sources) src/mysql/accounts/console.h src/mysql/accounts/system.h src/mysql/server/guard.h
	$(link_for_mysqld) -fvisibility=hidden

CLEANFILES = $(man_MANS) mysqlop-image.tar $(mysqld_libraries)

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
nodist_libcmd_mysqlopctl_a_SOURCES = manifest-files.c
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

# What a unit test links. Every other program says for itself.
LDADD = libunit.a $(COMMANDS) $(LAYERS) $(SYSTEM_LIBS) $(CHECK_LIBS)

check_LIBRARIES = libunit.a
libunit_a_SOURCES = \
	tests/unit/from-yaml.h \
	tests/unit/unit.c tests/unit/unit.h

check_PROGRAMS = \
	tests/unit/test-kinds \
	tests/unit/test-limits \
	tests/unit/api/test-account \
	tests/unit/api/test-backup \
	tests/unit/api/test-mysql-cluster \
	tests/unit/api/test-redis-cluster \
	tests/unit/api/test-version \
	tests/unit/client/test-event \
	tests/unit/client/test-job \
	tests/unit/client/test-kind \
	tests/unit/cmd/mysqlop-agent/test-announcer \
	tests/unit/cmd/mysqlop-agent/test-dns \
	tests/unit/cmd/mysqlop-agent/test-init-files \
	tests/unit/cmd/mysqlop-agent/test-guard-target \
	tests/unit/cmd/mysqlop-agent/test-redis-volume \
	tests/unit/cmd/mysqlop-agent/test-rewind \
	tests/unit/cmd/mysqlop-agent/test-upstream-lag \
	tests/unit/cmd/mysqlop-backup/test-archiver-state \
	tests/unit/cmd/mysqlop-backup/test-encryption \
	tests/unit/cmd/mysqlop-backup/test-format \
	tests/unit/cmd/mysqlop-backup/test-seed \
	tests/unit/cmd/mysqlop-backup/test-store \
	tests/unit/cmd/mysqlop-router/test-members \
	tests/unit/cmd/mysqlop-router/test-routes \
	tests/unit/cmd/mysqlopctl/test-import \
	tests/unit/cmd/mysqlopctl/test-scrub \
	tests/unit/cmd/mysqlopctl/test-verb-table \
	tests/unit/cmd/mysqlopctl/test-view \
	tests/unit/cmd/mysqlopd/test-bus-calls \
	tests/unit/cmd/mysqlopd/test-metrics \
	tests/unit/cmd/mysqlopd/test-options \
	tests/unit/cmd/mysqlopd/test-status \
	tests/unit/controllers/test-apps \
	tests/unit/controllers/test-pod-fields \
	tests/unit/controllers/mysql/test-accounts \
	tests/unit/controllers/mysql/test-backup-plan \
	tests/unit/controllers/mysql/test-backup-repair \
	tests/unit/controllers/mysql/test-cluster \
	tests/unit/controllers/mysql/test-oom \
	tests/unit/controllers/mysql/test-operation \
	tests/unit/controllers/mysql/test-operation-job \
	tests/unit/controllers/mysql/test-rollout \
	tests/unit/controllers/mysql/test-routing \
	tests/unit/controllers/mysql/test-seed \
	tests/unit/controllers/mysql/test-source-status \
	tests/unit/controllers/mysql/test-spec-hash \
	tests/unit/lib/test-base \
	tests/unit/lib/test-certificate \
	tests/unit/lib/test-gtid \
	tests/unit/lib/test-hashmap \
	tests/unit/lib/test-http \
	tests/unit/lib/test-kube-response-body \
	tests/unit/lib/test-kubeconfig \
	tests/unit/lib/test-quantity \
	tests/unit/lib/test-runtime \
	tests/unit/lib/test-silent-peers \
	tests/unit/lib/test-site \
	tests/unit/lib/test-yaml \
	tests/unit/mysql/test-account-failure \
	tests/unit/mysql/test-drain \
	tests/unit/mysql/test-live-settings \
	tests/unit/mysql/test-privileges \
	tests/unit/mysql/test-purge \
	tests/unit/mysql/test-redact \
	tests/unit/mysql/test-rsa-key \
	tests/unit/mysql/test-scanner \
	tests/unit/mysql/test-script \
	tests/unit/mysql/test-server \
	tests/unit/mysql/test-sizing \
	tests/unit/protocol/test-messages \
	tests/unit/topology/test-backlog \
	tests/unit/topology/test-decide \
	tests/unit/topology/test-failure-detector \
	tests/unit/topology/test-role \
	tests/unit/topology/test-upstream \
	tests/sim/sim
if WITH_REDIS
check_PROGRAMS += \
	tests/unit/controllers/redis/test-decide \
	tests/unit/controllers/redis/test-members \
	tests/unit/controllers/redis/test-resources \
	tests/unit/controllers/redis/test-status
endif
TESTS = $(check_PROGRAMS)

tests_unit_cmd_mysqlop_agent_test_guard_target_SOURCES = \
	src/cmd/mysqlop-agent/guard/target.c tests/unit/cmd/mysqlop-agent/test-guard-target.c

BACKUP_FIXTURE = tests/unit/controllers/mysql/backup-fixture.c tests/unit/controllers/mysql/backup-fixture.h
tests_unit_controllers_mysql_test_backup_plan_SOURCES = \
	$(BACKUP_FIXTURE) tests/unit/controllers/mysql/test-backup-plan.c
tests_unit_controllers_mysql_test_seed_SOURCES = \
	$(BACKUP_FIXTURE) tests/unit/controllers/mysql/test-seed.c

CLUSTER_FIXTURE = tests/unit/controllers/mysql/cluster-fixture.c tests/unit/controllers/mysql/cluster-fixture.h
tests_unit_controllers_mysql_test_cluster_SOURCES = \
	$(CLUSTER_FIXTURE) tests/unit/controllers/mysql/test-cluster.c
tests_unit_controllers_mysql_test_operation_SOURCES = \
	$(CLUSTER_FIXTURE) tests/unit/controllers/mysql/test-operation.c
tests_unit_controllers_mysql_test_source_status_SOURCES = \
	$(CLUSTER_FIXTURE) tests/unit/controllers/mysql/test-source-status.c

tests_sim_sim_LDADD = libtopology.a libbase.a $(JSON_LIBS)
tests_sim_sim_SOURCES = \
	tests/sim/agent.c \
	tests/sim/api.c \
	tests/sim/coverage.c tests/sim/coverage.h \
	tests/sim/daemon.c \
	tests/sim/drills.c \
	tests/sim/engine.c tests/sim/engine.h \
	tests/sim/faults.c \
	tests/sim/ledger.c tests/sim/ledger.h \
	tests/sim/main.c \
	tests/sim/mysqld.c \
	tests/sim/pods.c \
	tests/sim/promises.c \
	tests/sim/schedule.c \
	tests/sim/steps.c \
	tests/sim/upstream.c \
	tests/sim/upstream-check.c \
	tests/sim/world.h

noinst_PROGRAMS = tests/probe/gtid-probe tests/probe/kube-probe tests/probe/sql-probe \
	tests/probe/tablespace-probe
PROBE_LDADD = $(COMMANDS) $(LAYERS) $(SYSTEM_LIBS)
tests_probe_gtid_probe_LDADD = $(PROBE_LDADD)
tests_probe_kube_probe_LDADD = $(PROBE_LDADD)
tests_probe_sql_probe_LDADD = $(PROBE_LDADD)
tests_probe_tablespace_probe_LDADD = $(PROBE_LDADD)

# ---- the tarball

EXTRA_DIST = \
	$(man_MANS:=.scd) .ci/run .clang-format .clang-tidy .flake8 CHANGELOG.md CONTRIBUTING.md LICENSE \
	bundle bundle-full deploy docs examples \
	packaging/debian packaging/generate packaging/generator packaging/image/Containerfile \
	$(mysqld_preload_sources) $(mysqld_guard_sources) \
	packaging/image/build packaging/image/unpack packaging/kubernetes packaging/make-deb \
	packaging/make-rpm packaging/man/crd-page packaging/olm packaging/rpm \
	packaging/systemd/mysqlop.sysusers packaging/systemd/mysqlopd.service quickstart tests/apps \
	tests/bench \
	tests/chaos tests/checks tests/e2e tests/fuzz tests/harness tests/includes tests/install tests/lab \
	tests/lint tests/packages tests/packaging tests/pytest.ini tests/run tests/sim/mutants.py \
	tests/sim/run tests/summary

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
