/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/install.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

DEFINE_CLEANUP(FTS *, fts_close)

static int copy_file(const FTSENT *entry, const char *target) {
    _cleanup_close_ int from = open(entry->fts_accpath, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return errno_negative();

    /* The init container runs again after its node has restarted. */
    unlink(target);
    _cleanup_close_ int to =
        open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->fts_statp->st_mode & 0555);
    return to < 0 ? errno_negative() : fd_copy(from, 0, (uint64_t) entry->fts_statp->st_size, to);
}

static int copy_entry(const FTSENT *entry, const char *target) {
    switch (entry->fts_info) {
    case FTS_D:
        return mkdir(target, 0755) < 0 && errno != EEXIST ? errno_negative() : 0;
    case FTS_DP:
        return 0;
    case FTS_F:
        return copy_file(entry, target);
    default:
        return entry->fts_errno > 0 ? -entry->fts_errno : -EINVAL;
    }
}

int install_tree(const char *from, const char *to, Error *error) {
    _cleanup_(fts_closep) FTS *tree = fts_open((char *const *) STRV(from), FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return error_wrap(error, errno_negative(), "cannot read %s", from);

    for (const FTSENT *entry; (entry = fts_read(tree));) {
        _cleanup_free_ char *target = xasprintf("%s/%s", to, entry->fts_path + strlen(from));

        int r = copy_entry(entry, target);
        if (r < 0)
            return error_wrap(error, r, "cannot copy %s to %s", entry->fts_path, to);
    }
    return 0;
}
