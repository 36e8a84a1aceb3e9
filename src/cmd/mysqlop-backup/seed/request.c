/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/seed/request.h"

#include <fts.h>
#include <sys/stat.h>

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "mysql/upstream/connection.h"

#define WORK_DIR AGENT_VOLUME_DIR "/seeding"
#define TIMEOUT_USEC (2 * USEC_PER_MINUTE)

/* The upstream waits for a reader whose own mysqld is busy, and a table's lock is given up on before the
 * connection is. The comment skips a variable that older versions lack. */
#define SESSION                                                                                        \
    "SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', information_schema_stats_expiry = 0," \
    " sql_quote_show_create = 1, net_write_timeout = 3600, lock_wait_timeout = 60,"                    \
    " transaction_isolation = 'REPEATABLE-READ'"                                                       \
    " /*!80030 , show_gipk_in_create_table_and_information_schema = 1 */"

void seed_request_done(SeedRequest *request) {
    upstream_done(&request->upstream);
    free(request->ca_path);
    free(request->work);
    free(request->data);
    free(request->scratch);
    *request = (SeedRequest){};
}

int seed_request_read(const Config *config, SeedRequest *ret, Error *error) {
    const char *address = strempty(config_variable(BACKUP_ENV_UPSTREAM));
    const char *method = config_variable(BACKUP_ENV_SEED) ?: seed_method_names[SEED_AUTO];
    _cleanup_free_ char *secrets = config_path(BACKUP_UPSTREAM_DIR);
    _cleanup_json_ Json *json = NULL;
    _cleanup_(seed_request_done) SeedRequest request = {
        .ca_path = xasprintf("%s/" BACKUP_UPSTREAM_CA, secrets),
        .settings = config->settings,
        .work = config_path(WORK_DIR),
        .data = config_path(WORK_DIR "/data"),
        .scratch = config_path(WORK_DIR "/scratch"),
    };

    if (json_parse(address, strlen(address), &json, error) < 0 ||
        upstream_from_json(json, &request.upstream, error) < 0)
        return error_wrap(error, FAILURE_INVALID, BACKUP_ENV_UPSTREAM);
    if (upstream_read_credentials(&request.upstream, secrets, error) < 0)
        return FAILURE_INVALID;

    int index = text_lookup(seed_method_names, SEED_DUMP + 1, method);
    if (index < 0)
        return error_set(error, FAILURE_INVALID, "the method '%s' is not Auto, Clone or Dump", method);
    request.method = (SeedMethod) index;

    *ret = TAKE_STRUCT(request);
    return 0;
}

int seed_connect(const SeedRequest *request, Sql **ret, bool *ret_names_host, Error *error) {
    _cleanup_(sql_freep) Sql *sql = NULL;

    int r = upstream_connect(&request->upstream, request->ca_path, TIMEOUT_USEC, &sql, ret_names_host, error);
    if (r < 0)
        return r == -EPROTONOSUPPORT ? FAILURE_UNFIT : FAILURE_SOURCE;
    if (sql_run(sql, error, SESSION) < 0)
        return error_wrap(error, FAILURE_SOURCE, "cannot set up a session on the source");

    *ret = TAKE_PTR(sql);
    return 0;
}

int seed_read_gtids(Sql *sql, GtidSet *ret, Error *error) {
    _cleanup_rows_ SqlRows *rows = NULL;

    int r = sql_query(sql, "SELECT @@global.gtid_executed AS gtids", &rows, error);
    if (r < 0)
        return r;
    if (!sql_rows_next(rows) || gtid_set_parse(sql_rows_get(rows, "gtids"), ret) < 0)
        return error_set(error, -EIO, "cannot parse gtid_executed");
    return 0;
}

uint64_t seed_folder_size(const char *path) {
    FTS *tree = fts_open((char *const[]){(char *) path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    uint64_t size = 0;

    if (!tree)
        return 0;

    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            size += (uint64_t) entry->fts_statp->st_blocks * S_BLKSIZE;
    fts_close(tree);
    return size;
}
