/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-backup/store/transfer.h"

#include "cmd/mysqlop-backup/failure.h"
#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

#define ANSWER_MAX_DEFAULT ((size_t) 4 * 1024 * 1024)
#define ERROR_PAGE_MAX ((size_t) 64 * 1024)
#define CONNECT_SECONDS 10L
#define SILENCE_SECONDS 60L
#define FIRST_PAUSE_USEC (200 * USEC_PER_MSEC)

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

static void configure(CURL *easy, Transfer *transfer, struct curl_slist *headers) {
    curl_easy_reset(easy);
    curl_easy_setopt(easy, CURLOPT_URL, transfer->url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, transfer->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_RANGE, transfer->range);
    if (strv_contains(STRV("PUT", "POST"), transfer->method)) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) transfer->size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, transfer->body ?: "");
    }

    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L * 1024);

    curl_easy_setopt(easy, CURLOPT_USERAGENT, "mysqlop-backup/" PACKAGE_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long) CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_PROXY, ""); /* ignore http_proxy and the like */
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, transfer->timeout);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
    transfer->prepare(easy, transfer->userdata);
}

static bool is_worth_repeating(const Transfer *transfer, CURLcode code) {
    if (code != CURLE_OK)
        return code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE &&
               code != CURLE_WRITE_ERROR;
    if (transfer->status >= 500)
        return transfer->status != 501 && transfer->status != 507;
    return transfer->status == 408 || transfer->status == 429 ||
           (transfer->is_transient && transfer->is_transient(transfer));
}

int transfer_run(HttpChannel *channel, Transfer *transfer, Error *error) {
    _cleanup_(curl_slist_free_allp) struct curl_slist *headers = NULL;
    char detail[CURL_ERROR_SIZE] = "";
    CURLcode code;

    STRV_FOREACH (header, transfer->headers)
        headers = alloc_check(curl_slist_append(headers, *header));
    if (!channel->easy)
        channel->easy = alloc_check(curl_easy_init());
    configure(channel->easy, transfer, headers);
    curl_easy_setopt(channel->easy, CURLOPT_ERRORBUFFER, detail);

    for (unsigned attempt = 1;; attempt++) {
        transfer_done(transfer);
        code = curl_easy_perform(channel->easy);
        curl_easy_getinfo(channel->easy, CURLINFO_RESPONSE_CODE, &transfer->status);
        if (attempt >= channel->attempts || !is_worth_repeating(transfer, code))
            break;

        usec_t pause = FIRST_PAUSE_USEC << (attempt - 1);
        usleep((useconds_t) (pause / 2 + random_below(pause)));
    }
    curl_easy_setopt(channel->easy, CURLOPT_ERRORBUFFER, NULL);

    /* libcurl's detailed message is used only for a certificate error. For other errors it contains timings,
     * which would change the cluster's status with each attempt. */
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_set(error, FAILURE_STORE, "%s", detail);
    if (code == CURLE_WRITE_ERROR)
        return error_set(error, FAILURE_STORE, "the answer is larger than was asked for");
    return code == CURLE_OK ? 0 : error_set(error, FAILURE_STORE, "%s", curl_easy_strerror(code));
}
