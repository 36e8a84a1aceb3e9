/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/cert-dir.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/net/certificate.h"
#include "lib/net/url.h"

#define PEM_SIZE_MAX (64 * KIB)
#define SELF_SIGNED_LIFETIME (3650 * USEC_PER_DAY)

/* The files are polled. The kubelet updates them by swapping a symbolic link, and people by writing in place,
 * and reading them again notices both. */
#define RELOAD_PERIOD (2 * USEC_PER_SEC)

struct CertDir {
    sd_event *event;
    HttpServer *server;
    const char *purpose;
    char *directory;
    sd_event_source *timer;
    KeyPair loaded;
    char *last_warning; /* so that a lasting failure is logged once */
};

int https_server_new(sd_event *event, const char *address, HttpServerOptions options, HttpServer **ret,
                     Error *error) {
    _cleanup_key_pair_ KeyPair own = {};
    _cleanup_free_ char *host = NULL;

    int r = listen_address_parse(address, &host, &options.port, error);
    if (r < 0)
        return r;

    r = certificate_make_ca("mysqlopd, signed by itself", SELF_SIGNED_LIFETIME, &own, error);
    if (r < 0)
        return r;

    options.address = host;
    options.certificate = own.certificate;
    options.key = own.key;
    return http_server_new(event, &options, ret, error);
}

static int read_pem(const char *directory, const char *name, char **ret, Error *error) {
    _cleanup_free_ char *path = xasprintf("%s/%s", directory, name);

    int r = file_read(path, PEM_SIZE_MAX, ret, NULL);
    return r < 0 ? error_wrap(error, r, "%s", name) : 0;
}

static int cert_dir_reload(CertDir *dir, Error *error) {
    _cleanup_key_pair_ KeyPair pair = {};

    int r = read_pem(dir->directory, "tls.crt", &pair.certificate, error);
    if (r < 0)
        return r;

    r = read_pem(dir->directory, "tls.key", &pair.key, error);
    if (r < 0)
        return r;

    if (streq(pair.certificate, dir->loaded.certificate) && streq(pair.key, dir->loaded.key))
        return 0;

    r = http_server_set_identity(dir->server, pair.certificate, pair.key, NULL, error);
    if (r < 0)
        return r;

    log_info("Loaded the %s certificate in %s.", dir->purpose, dir->directory);
    key_pair_done(&dir->loaded);
    dir->loaded = TAKE_STRUCT(pair);
    return 0;
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata) {
    _cleanup_error_ Error error = {};
    CertDir *dir = userdata;

    int r = cert_dir_reload(dir, &error);
    if (text_replace(&dir->last_warning, r < 0 ? error_message(&error, r) : NULL) && r < 0)
        log_warning("Cannot load the %s certificate in %s, and will keep trying: %s", dir->purpose,
                    dir->directory, dir->last_warning);

    timer_arm(dir->event, &dir->timer, RELOAD_PERIOD, on_timer, dir);
    return 0;
}

CertDir *cert_dir_new(sd_event *event, HttpServer *server, const char *directory, const char *purpose) {
    CertDir *dir = new0(CertDir, 1);

    *dir = (CertDir){event, server, purpose, xstrdup(directory)};
    on_timer(NULL, 0, dir);
    return dir;
}

void cert_dir_free(CertDir *dir) {
    if (!dir)
        return;

    sd_event_source_disable_unref(dir->timer);
    key_pair_done(&dir->loaded);
    free(dir->directory);
    free(dir->last_warning);
    free(dir);
}
