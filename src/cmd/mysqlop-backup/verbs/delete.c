/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/delete.h"

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/catalog.h"
#include "lib/base/text.h"

int backup_verb_delete(const VerbRequest *request, Json **ret, Error *error) {
    const char *source_id = request->config->source_id;
    _cleanup_strv_ char **left = NULL;
    int r;

    if (request->all == !!request->name)
        return error_set(error, FAILURE_INVALID, "delete takes the name of a backup, or --all");
    if (request->name && !name_is_valid(request->name))
        return error_set(error, FAILURE_INVALID, "'%s' is not the name of a backup", request->name);

    if (request->all)
        r = source_remove(request->store, source_id, error);
    else
        r = backup_remove(request->store, source_id, request->name, error);
    if (r < 0)
        return r;

    r = sources_list(request->store, &left, error);
    if (r < 0)
        return r;

    *ret = JSON_OBJECT({"sourcesLeft", json_int((int64_t) strv_length(left))});
    return 0;
}
