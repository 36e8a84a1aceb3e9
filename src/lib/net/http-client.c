/* SPDX-License-Identifier: Apache-2.0 */
#include <sys/mman.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/net/http-client-identity.h"
#include "lib/net/http-client-private.h"

#define HAVE_CA_BLOB CURL_AT_LEAST_VERSION(7, 77, 0)

#define POOL_IDLE_TIMEOUT (3 * USEC_PER_SEC)

struct HttpClient {
    unsigned references;
    sd_event *event;
    HttpPool *pool; /* made on demand */
    sd_event_source *idle_timer;
    bool frugal;
    HttpClientIdentity *identity; /* made on demand, and only if it is frugal */

    char *ca;
    int ca_fd; /* the same as a file, for a libcurl that takes nothing else */
    char *certificate;
    char *key;
    char *proxy;
    bool insecure;
};

static int client_store_ca(HttpClient *client) {
    if (HAVE_CA_BLOB || !client->ca)
        return 0;

    client->ca_fd = memfd_create("ca", MFD_CLOEXEC);
    return client->ca_fd < 0 ? errno_negative() : fd_write_all(client->ca_fd, client->ca, strlen(client->ca));
}

int http_client_new(sd_event *event, const HttpClientOptions *options, HttpClient **ret, Error *error) {
    static bool initialized;

    if (!options->certificate != !options->key)
        return error_set(error, -EINVAL, "a client certificate and its key must come together");
    if (!initialized && curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(error, -EIO, "cannot initialise libcurl");
    initialized = true;

    _cleanup_(http_client_unrefp) HttpClient *client = new0(HttpClient, 1);
    *client = (HttpClient){
        .references = 1,
        .event = sd_event_ref(event),
        .frugal = options->frugal,
        .ca = xstrdup(options->ca),
        .ca_fd = -1,
        .certificate = xstrdup(options->certificate),
        .key = xstrdup(options->key),
        .proxy = xstrdup(options->proxy),
        .insecure = options->insecure,
    };

    int r = client_store_ca(client);
    if (r < 0)
        return error_wrap(error, r, "cannot store the CA certificate");

    *ret = TAKE_PTR(client);
    return 0;
}

HttpClient *http_client_ref(HttpClient *client) {
    client->references++;
    return client;
}

void http_client_unref(HttpClient *client) {
    if (!client || --client->references > 0)
        return;

    http_pool_unref(client->pool);
    http_client_identity_free(client->identity);
    sd_event_source_disable_unref(client->idle_timer);
    sd_event_unref(client->event);
    closep(&client->ca_fd);
    free(client->ca);
    free(client->certificate);
    free(client->key);
    free(client->proxy);
    free(client);
}

sd_event *http_client_event(const HttpClient *client) {
    return client->event;
}

bool http_client_is_frugal(const HttpClient *client) {
    return client->frugal;
}

static bool set_blob(CURL *easy, CURLoption option, char *pem) {
    struct curl_blob blob = {.data = pem, .len = strlen(pem), .flags = CURL_BLOB_NOCOPY};

    return curl_easy_setopt(easy, option, &blob) == CURLE_OK;
}

static bool set_ca(const HttpClient *client, CURL *easy) {
    /* Without this, the system's store stays trusted too. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);

#if HAVE_CA_BLOB
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    return set_blob(easy, CURLOPT_CAINFO_BLOB, client->ca);
#else
    _cleanup_free_ char *path = xasprintf("/proc/self/fd/%d", client->ca_fd);
    return curl_easy_setopt(easy, CURLOPT_CAINFO, path) == CURLE_OK;
#endif
}

static int set_identity(HttpClient *client, CURL *easy) {
    if (client->frugal && !client->identity)
        client->identity = http_client_identity_new(client->ca, client->certificate, client->key);

    int r = http_client_identity_apply(client->identity, easy);
    if (r < 0 || client->identity)
        return r;

    if (client->ca && !set_ca(client, easy))
        return -EOPNOTSUPP;
    if (client->certificate && !(set_blob(easy, CURLOPT_SSLCERT_BLOB, client->certificate) &&
                                 set_blob(easy, CURLOPT_SSLKEY_BLOB, client->key)))
        return -EOPNOTSUPP;
    return 0;
}

int http_client_configure(HttpClient *client, CURL *easy) {
    int r = set_identity(client, easy);
    if (r < 0)
        return r;

    /* It saves three system calls on each read. */
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, (long) client->frugal);

    curl_easy_setopt(easy, CURLOPT_KEYPASSWD, ""); /* or OpenSSL asks the terminal about an encrypted key */
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long) CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, client->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, client->insecure ? 0L : 2L);

    /* Empty strings keep libcurl from reading the environment. */
    curl_easy_setopt(easy, CURLOPT_PROXY, strempty(client->proxy));
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    return 0;
}

static int on_pool_idle(sd_event_source *source, uint64_t now, void *userdata) {
    HttpClient *client = userdata;

    if (client->pool && http_pool_has_one_owner(client->pool))
        http_pool_unref(TAKE_PTR(client->pool));
    return 0;
}

/* libcurl does not know whose identity a connection or a TLS session was made with. So in the common pool
 * neither is ever taken up or left behind. */
HttpPool *client_acquire_pool(HttpClient *client, CURL *easy, bool solitary) {
    if (solitary) {
        curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
        curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
        curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
        return http_pool_common(client->event);
    }

    if (!client->pool)
        client->pool = http_pool_new(client->event);
    return http_pool_ref(client->pool);
}

void client_release_pool(HttpClient *client, HttpPool *pool) {
    if (client->frugal && pool && pool == client->pool)
        timer_arm(client->event, &client->idle_timer, POOL_IDLE_TIMEOUT, on_pool_idle, client);
    http_pool_unref(pool);
}
