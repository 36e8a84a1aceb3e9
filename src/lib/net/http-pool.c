/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/net/http-pool.h"

#include "lib/base/alloc.h"
#include "lib/net/http-client-private.h"

struct HttpPool {
    unsigned references;
    sd_event *event;
    sd_event_source *timer;
    CURLM *multi;
};

static _Thread_local HttpPool *common; /* holds no reference */

static void pool_run(HttpPool *pool, curl_socket_t fd, int events) {
    const CURLMsg *message;
    int count;

    curl_multi_socket_action(pool->multi, fd, events, &count);

    while ((message = curl_multi_info_read(pool->multi, &count))) {
        char *request = NULL;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        if (message->msg == CURLMSG_DONE)
            http_request_finished((HttpRequest *) request, message->data.result);
    }
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *userdata) {
    pool_run(userdata, fd,
             (events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                 (events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
    return 0;
}

static int on_timer(sd_event_source *source, uint64_t now, void *userdata) {
    pool_run(userdata, CURL_SOCKET_TIMEOUT, 0);
    return 0;
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *userdata, void *socket_data) {
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0);
    sd_event_source *source = socket_data;
    HttpPool *pool = userdata;

    /* An error from here would abort every transfer of the pool. A socket that cannot be watched leaves
     * only its own to time out. */
    if (what == CURL_POLL_REMOVE)
        sd_event_source_disable_unref(source);
    else if (source)
        sd_event_source_set_io_events(source, events);
    else if (sd_event_add_io(pool->event, &source, fd, events, on_io, pool) >= 0)
        curl_multi_assign(pool->multi, fd, source);
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *userdata) {
    HttpPool *pool = userdata;

    timer_arm(pool->event, &pool->timer,
              milliseconds < 0 ? USEC_INFINITY : (usec_t) milliseconds * USEC_PER_MSEC, on_timer, pool);
    return 0;
}

HttpPool *http_pool_new(sd_event *event) {
    HttpPool *pool = new0(HttpPool, 1);

    *pool =
        (HttpPool){.references = 1, .event = sd_event_ref(event), .multi = alloc_check(curl_multi_init())};
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    return pool;
}

HttpPool *http_pool_common(sd_event *event) {
    if (common && common->event == event)
        return http_pool_ref(common);

    common = http_pool_new(event);
    return common;
}

HttpPool *http_pool_ref(HttpPool *pool) {
    pool->references++;
    return pool;
}

void http_pool_unref(HttpPool *pool) {
    if (!pool || --pool->references > 0)
        return;

    if (pool == common)
        common = NULL;
    curl_multi_cleanup(pool->multi);
    sd_event_source_disable_unref(pool->timer);
    sd_event_unref(pool->event);
    free(pool);
}

bool http_pool_has_one_owner(const HttpPool *pool) {
    return pool->references == 1;
}

int http_pool_add(HttpPool *pool, CURL *easy) {
    return curl_multi_add_handle(pool->multi, easy) == CURLM_OK ? 0 : -EIO;
}

void http_pool_remove(HttpPool *pool, CURL *easy) {
    if (pool)
        curl_multi_remove_handle(pool->multi, easy);
}
