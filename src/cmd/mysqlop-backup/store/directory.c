/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/directory.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define PARTIAL "~"

DEFINE_CLEANUP(FTS *, fts_close)

typedef struct Directory {
    Store store;
    char *path;
} Directory;

static const char *root_of(Store *store) {
    return ((Directory *) store)->path;
}

static char *path_of(Store *store, const char *key, const char *suffix) {
    return xasprintf("%s/%s%s", root_of(store), key, suffix);
}

static int fail(Store *store, int r, const char *verb, Error *error) {
    return error_set(error, FAILURE_STORE, "cannot %s %s: %s", verb, root_of(store), strerror(-r));
}

static int make_directory(const char *path) {
    if (mkdir(path, 0770) < 0)
        return errno == EEXIST ? 0 : errno_negative();
    return path_sync_parent(path);
}

static int make_parents(Store *store, char *path) {
    for (char *slash = path + strlen(root_of(store)); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        int r = make_directory(path);
        *slash = '/';
        if (r < 0)
            return r;
    }
    return 0;
}

static int write_and_sync(int fd, const void *data, size_t size) {
    int r = fd_write_all(fd, data, size);
    if (r < 0)
        return r;

    return fdatasync(fd) < 0 ? errno_negative() : 0;
}

static int write_part(Store *store, const char *key, uint64_t offset, const void *data, size_t size) {
    _cleanup_free_ char *path = path_of(store, key, PARTIAL);
    struct stat st;
    int r;

    if (offset == 0) {
        r = make_parents(store, path);
        if (r < 0)
            return r;
    }

    _cleanup_close_ int fd = open(path, O_WRONLY | O_CLOEXEC | (offset == 0 ? O_CREAT | O_TRUNC : 0), 0660);
    if (fd < 0 || fstat(fd, &st) < 0 || lseek(fd, (off_t) offset, SEEK_SET) < 0)
        return errno_negative();

    /* An early attempt at the first part may have arrived late and cut the file short. Going on would leave
     * a hole in an object of the right size. */
    if ((uint64_t) st.st_size < offset)
        return -ESTALE;

    /* Syncing each part keeps every call short, and lets the backup be dropped from the node's page cache. */
    r = write_and_sync(fd, data, size);
    if (r < 0) {
        unlink(path); /* if the volume is full, the binlog archive needs the space */
        return r;
    }
    if (offset > 0)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return 0;
}

static int directory_add_part(Store *store, Upload *upload, const void *data, size_t size, Error *error) {
    int r = write_part(store, upload->key, upload->size, data, size);

    return r < 0 ? fail(store, r, "write to", error) : 0;
}

static int publish(Store *store, const char *key, uint64_t size) {
    _cleanup_free_ char *partial = path_of(store, key, PARTIAL), *path = path_of(store, key, "");
    struct stat st;

    /* If there is no partial file, a client may be repeating a request that has already succeeded. */
    bool pending = path_exists(partial);
    if (stat(pending ? partial : path, &st) < 0)
        return errno_negative();
    if ((uint64_t) st.st_size != size)
        return -ESTALE;
    if (pending && rename(partial, path) < 0)
        return errno_negative();
    return path_sync_parent(path);
}

static int directory_complete(Store *store, Upload *upload, Error *error) {
    int r = publish(store, upload->key, upload->size);

    return r < 0 ? fail(store, r, "write to", error) : 0;
}

static int directory_put(Store *store, const char *key, const void *data, size_t size, Error *error) {
    int r = write_part(store, key, 0, data, size);
    if (r < 0)
        return fail(store, r, "write to", error);

    r = publish(store, key, size);
    return r < 0 ? fail(store, r, "write to", error) : 0;
}

static int directory_read(Store *store, const char *key, uint64_t offset, size_t size, Buffer *ret,
                          Error *error) {
    _cleanup_free_ char *path = path_of(store, key, "");

    _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return error_set(error, -ENOENT, "%s is missing", key);
    if (fd < 0)
        return fail(store, errno_negative(), "read", error);

    buffer_consume(ret, ret->size);
    while (ret->size < size) {
        char chunk[64 * 1024];

        ssize_t n = pread(fd, chunk, MIN(sizeof(chunk), size - ret->size), (off_t) (offset + ret->size));
        if (n < 0)
            return fail(store, errno_negative(), "read", error);
        if (n == 0)
            break;
        buffer_append(ret, chunk, (size_t) n);
    }
    return 0;
}

/* Like store_list(), but also visits files whose names are not valid keys, such as partial files. It does not
 * enter folders with such names, such as lost+found. */
static int walk(Store *store, const char *folder, bool shallow, StoreVisitor visit, void *userdata,
                Error *error) {
    _cleanup_free_ char *top = path_of(store, folder, ".");

    /* A volume that is not mounted must be an error, and must not look like an empty store. */
    if (access(root_of(store), R_OK | X_OK) < 0)
        return fail(store, errno_negative(), "read", error);

    _cleanup_(fts_closep) FTS *tree = fts_open((char *const *) STRV(top), FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return fail(store, errno_negative(), "read", error);

    for (FTSENT *file; (file = fts_read(tree));) {
        bool inner_folder = file->fts_info == FTS_D && file->fts_level > 0;
        int r = 0;

        if (inner_folder && (shallow || !name_is_valid(file->fts_name)))
            fts_set(tree, file, FTS_SKIP);

        if (shallow ? inner_folder : file->fts_info == FTS_F)
            r = visit(&(StoreEntry){file->fts_path + strlen(top) + 1, (uint64_t) file->fts_statp->st_size,
                                    (usec_t) file->fts_statp->st_mtime * USEC_PER_SEC},
                      userdata, error);
        else if (file->fts_errno != 0 && file->fts_errno != ENOENT)
            r = fail(store, -file->fts_errno, "read", error);
        if (r < 0)
            return r;
    }
    return 0;
}

typedef struct Listing {
    StoreVisitor visit;
    void *userdata;
} Listing;

static int visit_object(const StoreEntry *entry, void *userdata, Error *error) {
    const Listing *listing = userdata;

    return key_is_valid(entry->name) ? listing->visit(entry, listing->userdata, error) : 0;
}

static int directory_list(Store *store, const char *folder, bool shallow, StoreVisitor visit, void *userdata,
                          Error *error) {
    return walk(store, folder, shallow, visit_object, &(Listing){visit, userdata}, error);
}

static int directory_remove(Store *store, const char *key, Error *error) {
    _cleanup_free_ char *path = path_of(store, key, "");

    if (unlink(path) < 0 && errno != ENOENT)
        return fail(store, errno_negative(), "delete from", error);

    /* Remove the parent folders that have become empty. */
    do
        *strrchr(path, '/') = '\0';
    while (strlen(path) > strlen(root_of(store)) && rmdir(path) == 0);
    return 0;
}

static int collect_partial(const StoreEntry *entry, void *userdata, Error *error) {
    if (text_has_suffix(entry->name, PARTIAL))
        strv_append(userdata, entry->name);
    return 0;
}

static int directory_cancel_uploads(Store *store, const char *folder, Error *error) {
    _cleanup_strv_ char **names = NULL;

    int r = walk(store, folder, false, collect_partial, &names, error);
    if (r < 0)
        return r;

    STRV_FOREACH (name, names) {
        _cleanup_free_ char *key = xasprintf("%s%s", folder, *name);

        r = directory_remove(store, key, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static void directory_free(Store *store) {
    free(((Directory *) store)->path);
    free(store);
}

Store *store_directory_new(const char *path) {
    static const StoreOperations operations = {
        .put = directory_put,
        .read = directory_read,
        .list = directory_list,
        .remove = directory_remove,
        .add_part = directory_add_part,
        .complete_upload = directory_complete,
        .cancel_uploads = directory_cancel_uploads,
        .free = directory_free,
    };
    Directory *directory = new0(Directory, 1);

    *directory = (Directory){{&operations}, xstrdup(path)};
    return &directory->store;
}
