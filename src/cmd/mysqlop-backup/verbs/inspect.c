/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/verbs/inspect.h"

#include <endian.h>
#include <fcntl.h>

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

/* InnoDB's FIL_PAGE_SRV_VERSION: four bytes, big-endian, with 8.0.35 as 80035. */
#define VERSION_OFFSET 8
#define VERSION_MIN 80000
#define VERSION_MAX 9999999

/* -ENOENT, with no message, if the directory holds no data. */
static int read_version(const char *directory, uint32_t *ret, Error *error) {
    _cleanup_free_ char *place = config_path(directory), *path = xasprintf("%s/mysql.ibd", place);
    uint32_t field = 0;

    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return -ENOENT;
    if (fd < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", path);
    if (pread(fd, &field, sizeof(field), VERSION_OFFSET) < 0)
        return error_wrap(error, errno_negative(), "cannot read %s", path);

    uint32_t version = be32toh(field);
    if (version == 0) /* an initialisation or a clone was interrupted before it wrote the page */
        return -ENOENT;
    if (version < VERSION_MIN || version > VERSION_MAX)
        return error_set(error, -EBADMSG, "%s does not name a version of MySQL", path);

    *ret = version;
    return 0;
}

int backup_verb_inspect(const VerbRequest *request, Json **ret, Error *error) {
    uint32_t newest = 0;

    /* A finished clone or restore counts too, since the agent may still make it the data directory. */
    STRV_FOREACH (directory, STRV(PATH_DATA, PATH_CLONE, BACKUP_RESTORED_DATA)) {
        uint32_t version = 0;

        int r = read_version(*directory, &version, error);
        if (r < 0 && r != -ENOENT)
            return r;
        newest = MAX(newest, version);
    }

    *ret = json_new_object();
    if (newest > 0)
        json_set(*ret, "serverVersion",
                 json_stringf("%u.%u.%u", newest / 10000, newest / 100 % 100, newest % 100));
    return 0;
}
