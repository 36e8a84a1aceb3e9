/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/format/layout.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "topology/record.h"

bool source_id_is_valid(const char *s) {
    return strlen(s) == VOLUME_ID_SIZE - 1 && !s[strspn(s, "0123456789abcdef")];
}

char *backup_folder(const char *source_id, const char *name) {
    return xasprintf("%s/" LAYOUT_BACKUPS "%s/", source_id, name);
}

char *binlogs_folder(const char *source_id) {
    return xasprintf("%s/" LAYOUT_BINLOGS, source_id);
}

char *source_document_of(const char *key) {
    return xasprintf("%.*s/" LAYOUT_SOURCE, (int) strcspn(key, "/"), key);
}

char *backup_name_of(const char *path) {
    const char *name = text_skip_prefix(path, LAYOUT_BACKUPS);

    return name && strchr(name, '/') ? xstrndup(name, strcspn(name, "/")) : NULL;
}
