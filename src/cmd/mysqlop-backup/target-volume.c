/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/target-volume.h"

#include <fcntl.h>
#include <sys/file.h>

#include "cmd/mysqlop-backup/config.h"
#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/format/document.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "mysql/server/paths.h"

int result_read(const char *path, Json **ret, Error *error) {
    _cleanup_free_ char *text = NULL;
    size_t size;

    int r = file_read(path, DOCUMENT_SIZE_MAX, &text, &size);
    if (r < 0)
        return error_wrap(error, r, "cannot read %s", path);

    r = json_parse(text, size, ret, error);
    return r < 0 ? error_wrap(error, r, "cannot read %s", path) : 0;
}

static int check_is_unused(Error *error) {
    _cleanup_free_ char *data = config_path(PATH_DATA), *foreign = config_path(AGENT_VOLUME_DIR "/ibdata1");

    /* rmdir() serves as the test: it fails unless the data directory is empty. */
    if ((rmdir(data) < 0 && errno != ENOENT) || path_exists(foreign))
        return error_set(error, FAILURE_INVALID, "the volume already holds MySQL data, which is left alone");
    return 0;
}

int target_volume_open(Json **ret_result, Error *error) {
    _cleanup_free_ char *path = config_path(AGENT_VOLUME_DIR), *result = config_path(BACKUP_RESTORED_RESULT);

    _cleanup_close_ int volume = open(path, O_RDONLY | O_CLOEXEC);
    if (volume < 0)
        return error_wrap(error, errno_negative(), "cannot open %s", path);

    /* An earlier pod that was deleted by force may still be running. Other errors are ignored, since NFS
     * cannot lock a directory. */
    if (flock(volume, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, -EBUSY, "another restore or seed still uses the volume");

    int r = path_exists(result) ? result_read(result, ret_result, error) : check_is_unused(error);
    return r < 0 ? r : TAKE_FD(volume);
}

int target_volume_publish(int volume, const char *work, Json *result, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/result.json", work), *text = json_format(result);
    _cleanup_free_ char *place = config_path(BACKUP_RESTORED_DIR);

    int r = file_write_atomic(path, text, strlen(text), 0640);
    if (r >= 0 && (syncfs(volume) < 0 || rename(work, place) < 0 || fsync(volume) < 0))
        r = errno_negative();
    return r < 0 ? error_wrap(error, r, "cannot put the data in place") : 0;
}

int target_volume_explain(TemporaryMysqld *mysqld, int r, Error *error) {
    if (r == -EIO)
        r = temporary_mysqld_explain(mysqld, r, error);
    if (r != -ENOSPC && r != -EDQUOT)
        return r;

    _cleanup_free_ char *cause = xstrdup(error_message(error, r));
    return error_set(error, FAILURE_VOLUME, "%s. Raise spec.storage", cause);
}
