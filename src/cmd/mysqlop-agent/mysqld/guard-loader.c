/* SPDX-License-Identifier: Apache-2.0 */

/* The part of the library preloaded into mysqld that lets it load the guard (guard/plugin.c).
 *
 * mysqld loads plugins only from the image's plugin directory, which is read-only. So its options name the
 * guard with an empty file name, mysqld opens the directory itself, and this stands in for dlopen(). The name
 * has to be empty: the recipient of a clone must be able to open the file of each plugin of its donor, and
 * neither a backup's mysqld nor a member with an older agent has the guard. */

#include <dlfcn.h>
#include <string.h>

void *dlopen(const char *file, int mode) {
    void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    const char *last_slash = file ? strrchr(file, '/') : NULL;

    if (!last_slash || last_slash[1] != '\0')
        return next(file, mode);

    /* $ORIGIN is the directory of the caller, so this must not become a tail call. */
    void *volatile handle = next("$ORIGIN/mysqld-guard.so", mode);
    return handle;
}
