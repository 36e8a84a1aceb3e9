/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/report/bundle.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <time.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

DEFINE_CLEANUP(struct archive_entry *, archive_entry_free)

struct Bundle {
    char *path, *folder;
    int fd;
    struct archive *tar;
    char *failure; /* the first */
    bool finished;
};

static void bundle_check(Bundle *bundle, bool succeeded) {
    int number = archive_errno(bundle->tar);

    if (!succeeded && !bundle->failure)
        bundle->failure =
            xstrdup(number > 0 ? strerror(number) : strempty(archive_error_string(bundle->tar)));
}

int bundle_new(const char *path, const char *folder, Bundle **ret, Error *error) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(error, -EIO, "cannot create %s: %s", path, strerror(errno));

    Bundle *bundle = new0(Bundle, 1);
    *bundle = (Bundle){xstrdup(path), xstrdup(folder), fd, alloc_check(archive_write_new())};
    archive_write_set_format_gnutar(bundle->tar);
    bundle_check(bundle, archive_write_add_filter_gzip(bundle->tar) == ARCHIVE_OK);
    bundle_check(bundle, archive_write_open_fd(bundle->tar, fd) == ARCHIVE_OK);
    *ret = bundle;
    return 0;
}

void bundle_free(Bundle *bundle) {
    if (!bundle)
        return;

    archive_write_free(bundle->tar);
    close(bundle->fd);
    if (!bundle->finished)
        unlink(bundle->path);
    free(bundle->path);
    free(bundle->folder);
    free(bundle->failure);
    free(bundle);
}

void bundle_add(Bundle *bundle, const char *name, const char *text) {
    _cleanup_(archive_entry_freep) struct archive_entry *entry = alloc_check(archive_entry_new());
    _cleanup_free_ char *path = xasprintf("%s/%s", bundle->folder, name);
    size_t size = strlen(text);

    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_mtime(entry, time(NULL), 0);
    archive_entry_set_size(entry, (la_int64_t) size);
    bundle_check(bundle, archive_write_header(bundle->tar, entry) == ARCHIVE_OK &&
                             archive_write_data(bundle->tar, text, size) == (la_ssize_t) size);
}

int bundle_finish(Bundle *bundle, Error *error) {
    bundle_check(bundle, archive_write_close(bundle->tar) == ARCHIVE_OK);
    if (bundle->failure)
        return error_set(error, -EIO, "cannot write %s: %s", bundle->path, bundle->failure);

    bundle->finished = true;
    return 0;
}
