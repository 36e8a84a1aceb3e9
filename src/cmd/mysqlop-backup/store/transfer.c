/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/transfer.h"

#include "cmd/mysqlop-backup/failure.h"
#include "cmd/mysqlop-backup/store/store.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

#define ANSWER_MAX_DEFAULT ((size_t) 4 * 1024 * 1024)
#define ERROR_PAGE_MAX ((size_t) 64 * 1024)
#define CONNECT_SECONDS 10L
#define SILENCE_SECONDS 60L

/* Before a large body, libcurl waits for "100 Continue" or a refusal. Some proxies pass on neither. */
#define CONTINUE_MSEC 100L

typedef struct Body {
    const Transfer *transfer;
    Throttle *throttle;
    size_t offset;
} Body;

DEFINE_CLEANUP(struct curl_slist *, curl_slist_free_all)

void http_channel_done(HttpChannel *channel) {
    curl_easy_cleanup(TAKE_PTR(channel->easy));
}

void transfer_done(Transfer *transfer) {
    buffer_done(&transfer->answer);
    free(TAKE_PTR(transfer->etag));
}

static size_t on_body(char *data, size_t one, size_t size, void *userdata) {
    Transfer *transfer = userdata;
    size_t limit = transfer->answer_max ?: ANSWER_MAX_DEFAULT;

    if (transfer->answer.size + size > MAX(limit, ERROR_PAGE_MAX))
        return 0;
    buffer_append(&transfer->answer, data, size);
    return size;
}

static size_t on_header(char *data, size_t one, size_t size, void *userdata) {
    static const char name[] = "etag:";
    Transfer *transfer = userdata;

    if (size > strlen(name) && strncasecmp(data, name, strlen(name)) == 0) {
        _cleanup_free_ char *line = xstrndup(data, size);

        text_replace(&transfer->etag, text_strip(line + strlen(name)));
    }
    return size;
}

static size_t on_read(char *data, size_t one, size_t size, void *userdata) {
    Body *body = userdata;

    size = MIN(size, body->transfer->size - body->offset);
    if (size == 0)
        return 0;
    if (body->throttle)
        size = throttle_take(body->throttle, size);

    memcpy(data, (const char *) body->transfer->body + body->offset, size);
    body->offset += size;
    return size;
}

/* libcurl starts the body again if it finds that the server has closed a connection that was kept open. */
static int on_seek(void *userdata, curl_off_t offset, int origin) {
    Body *body = userdata;

    if (origin != SEEK_SET || (uint64_t) offset > body->transfer->size)
        return CURL_SEEKFUNC_FAIL;
    body->offset = (size_t) offset;
    return CURL_SEEKFUNC_OK;
}

/* The seconds that the body takes on the slowest link that is supported. */
static long body_seconds(size_t size) {
    return (long) (size / THROTTLE_CAP_MIN);
}

/* Socket buffers and a proxy take megabytes of a body at once. While a slow link beyond them drains those,
 * libcurl sees no progress, just as if the link were dead. So each time-out with that much under way allows
 * the next attempt more silence, until a large body gets through quickly again. */
static void adapt_patience(HttpChannel *channel, const Body *body, CURLcode code, usec_t duration) {
    if (body_seconds(body->offset) < SILENCE_SECONDS / 2)
        return;

    if (code == CURLE_OPERATION_TIMEDOUT)
        channel->backlog_seconds =
            MIN(2 * channel->backlog_seconds + 2 * SILENCE_SECONDS, body_seconds(STORE_PART_SIZE));
    else if (code == CURLE_OK && duration < SILENCE_SECONDS / 2 * USEC_PER_SEC)
        channel->backlog_seconds = 0;
}

static void configure(const HttpChannel *channel, Transfer *transfer, struct curl_slist *headers,
                      Body *body) {
    CURL *easy = channel->easy;

    curl_easy_reset(easy);
    curl_easy_setopt(easy, CURLOPT_URL, transfer->url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, transfer->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_RANGE, transfer->range);
    if (strv_contains(STRV("PUT", "POST"), transfer->method)) {
        curl_easy_setopt(easy, CURLOPT_POST, 1L);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) transfer->size);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_read);
        curl_easy_setopt(easy, CURLOPT_READDATA, body);
        curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, on_seek);
        curl_easy_setopt(easy, CURLOPT_SEEKDATA, body);
        curl_easy_setopt(easy, CURLOPT_EXPECT_100_TIMEOUT_MS, CONTINUE_MSEC);
    }

    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L * 1024);

    curl_easy_setopt(easy, CURLOPT_USERAGENT, "mysqlop-backup/" PACKAGE_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long) CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_PROXY, ""); /* ignore http_proxy, unless prepare() says otherwise */
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, transfer->timeout);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME,
                     SILENCE_SECONDS + MIN(channel->backlog_seconds, body_seconds(transfer->size)));
    transfer->prepare(easy, transfer->userdata);
}

static bool status_is_transient(long status) {
    if (status >= 500)
        return status != 501 && status != 507;
    return status == 408 || status == 429;
}

/* Explains an attempt that libcurl has ended with an error, and notes whether the cause is transient.
 * libcurl's detailed message is used only for a certificate error. For other errors it contains timings,
 * which would change the cluster's status with each attempt, or a proxy's URL with its password. */
static int explain_failure(CURL *easy, Transfer *transfer, CURLcode code, const char *detail, Error *error) {
    long tunnel_status = 0;

    curl_easy_getinfo(easy, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    if (tunnel_status >= 300) {
        transfer->transient = status_is_transient(tunnel_status);
        return error_set(error, FAILURE_STORE, "the proxy answers %ld", tunnel_status);
    }
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
        transfer->transient = transfer->server_known;
        return error_set(error, FAILURE_STORE, "%s", detail);
    }
    if (code == CURLE_WRITE_ERROR)
        return error_set(error, FAILURE_STORE, "the answer is larger than was asked for");

    transfer->transient = code != CURLE_SSL_CACERT_BADFILE;
    return error_set(error, FAILURE_STORE, "%s", curl_easy_strerror(code));
}

int transfer_run(HttpChannel *channel, Transfer *transfer, Error *error) {
    _cleanup_(curl_slist_free_allp) struct curl_slist *headers = NULL;
    Body body = {transfer, channel->throttle};
    char detail[CURL_ERROR_SIZE] = "";

    STRV_FOREACH (header, transfer->headers)
        headers = alloc_check(curl_slist_append(headers, *header));
    if (!channel->easy)
        channel->easy = alloc_check(curl_easy_init());
    configure(channel, transfer, headers, &body);

    transfer_done(transfer);
    curl_easy_setopt(channel->easy, CURLOPT_ERRORBUFFER, detail);
    usec_t start = clock_monotonic();
    CURLcode code = curl_easy_perform(channel->easy);
    adapt_patience(channel, &body, code, clock_monotonic() - start);
    curl_easy_setopt(channel->easy, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_getinfo(channel->easy, CURLINFO_RESPONSE_CODE, &transfer->status);

    transfer->transient = status_is_transient(transfer->status);
    return code == CURLE_OK ? 0 : explain_failure(channel->easy, transfer, code, detail, error);
}
