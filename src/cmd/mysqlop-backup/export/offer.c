/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/export/offer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "cmd/mysqlop-backup/config.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define OFFER_PATH "/tmp/export.json"
#define OPTION_FILE_PATH "/tmp/export.cnf"
#define OFFER_SIZE_MAX 65536

void offer_done(Offer *offer) {
    free(offer->socket);
    free(offer->password);
    free(offer->description);
    free(offer->doubt);
    *offer = (Offer){};
}

char *offer_option_file(void) {
    return config_path(OPTION_FILE_PATH);
}

static int write_private(const char *place, const char *text, Error *error) {
    _cleanup_free_ char *path = config_path(place);

    int r = file_write_atomic(path, text, strlen(text), 0600);
    return r < 0 ? error_wrap(error, r, "cannot write %s", path) : 0;
}

int offer_publish(const Offer *offer, Error *error) {
    _cleanup_free_ char *options =
        xasprintf("[client]\nuser = " OFFER_ACCOUNT "\npassword = %s\n", offer->password);
    _cleanup_json_ Json *json =
        JSON_OBJECT({"socket", json_string(offer->socket)},
                                            {"password", json_string(offer->password)},
                                            {"description", json_string(offer->description)}, {"doubt", json_string(offer->doubt)});
    _cleanup_free_ char *text = json_format(json);

    int r = write_private(OPTION_FILE_PATH, options, error);
    if (r < 0)
        return r;

    return write_private(OFFER_PATH, text, error);
}

void offer_withdraw(void) {
    STRV_FOREACH (place, STRV(OFFER_PATH, OPTION_FILE_PATH)) {
        _cleanup_free_ char *path = config_path(*place);

        (void) unlink(path);
    }
}

int offer_read(Offer *ret, Error *error) {
    _cleanup_free_ char *path = config_path(OFFER_PATH), *text = NULL;
    _cleanup_json_ Json *json = NULL;
    size_t size;

    int r = file_read(path, OFFER_SIZE_MAX, &text, &size);
    if (r == -ENOENT)
        return r;
    if (r < 0)
        return error_wrap(error, r, "cannot read %s", path);

    r = json_parse(text, size, &json, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read %s", path);

    *ret = (Offer){
        .socket = xstrdup(strempty(json_get_string(json, "socket"))),
        .password = xstrdup(strempty(json_get_string(json, "password"))),
        .description = xstrdup(strempty(json_get_string(json, "description"))),
        .doubt = xstrdup(json_get_string(json, "doubt")),
    };
    return 0;
}

void offer_renew(void) {
    _cleanup_free_ char *path = config_path(OFFER_PATH);

    (void) utimensat(AT_FDCWD, path, NULL, 0);
}

usec_t offer_renewed_at(void) {
    _cleanup_free_ char *path = config_path(OFFER_PATH);
    struct stat st;

    if (stat(path, &st) < 0)
        return 0;
    return (usec_t) st.st_mtim.tv_sec * USEC_PER_SEC + (usec_t) st.st_mtim.tv_nsec / 1000;
}
