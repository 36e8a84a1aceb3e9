/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-agent/tls-files.h"

#include "lib/base/file.h"
#include "mysql/server/paths.h"

#define PEM_SIZE_MAX ((size_t) 64 * 1024)

static int read_pem(const char *path, char **ret, Error *error) {
    int r = file_read(path, PEM_SIZE_MAX, ret, NULL);
    if (r < 0)
        return error_wrap(error, r, "cannot read %s", path);
    return 0;
}

int tls_files_read(TlsFiles *tls, Error *error) {
    int r = read_pem(PATH_TLS_CA, &tls->ca, error);
    if (r < 0)
        return r;

    r = read_pem(PATH_TLS_CERTIFICATE, &tls->certificate, error);
    if (r < 0)
        return r;

    return read_pem(PATH_TLS_KEY, &tls->key, error);
}

void tls_files_done(TlsFiles *tls) {
    free(tls->ca);
    free(tls->certificate);
    free(tls->key);
    *tls = (TlsFiles){};
}
