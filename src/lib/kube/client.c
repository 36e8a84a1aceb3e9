/* SPDX-License-Identifier: Apache-2.0 */
/* A request first waits for one of the client's slots, then for credentials, and then makes one HTTP request
 * for each page and each retry. Every HTTP request is started from the request's timer, so no callback ever
 * runs inside the function that created the request. */

#include "lib/kube/client.h"

#include <sys/queue.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/kube/connection.h"
#include "lib/kube/request-metrics.h"
#include "lib/kube/response-body.h"
#include "lib/kube/server-choice.h"
#include "lib/net/url.h"

/* The limit for a response, a page of a list, or a watch event. Any single object that etcd accepts by
 * default fits, however much of it has to be escaped. */
#define RESPONSE_SIZE_MAX ((size_t) 16 * 1024 * 1024)
#define PAGE_VALUES_MAX 200000
#define PAGE_SIZE_DEFAULT 100U
#define WATCH_GRACE (5 * USEC_PER_SEC)
#define REQUESTS_MAX_DEFAULT 8
#define RETRIES_MAX 10
#define BACKOFF_FIRST (250 * USEC_PER_MSEC)
#define BACKOFF_MAX (8 * USEC_PER_SEC)
#define QUOTE_MAX 200

/* For KubeCall.repeat. The client's limit keeps a mass failover from swamping a server that is slow. */
#define REPEAT_PERIOD (500 * USEC_PER_MSEC)
#define REQUEST_COPIES_MAX 3
#define CLIENT_COPIES_MAX 24

TAILQ_HEAD(KubeRequestList, KubeRequest);

struct KubeClient {
    sd_event *event;
    KubeConnection *connection;
    char *field_manager;
    bool interactive;

    ServerChoice *choice;
    void (*on_moved)(void *userdata);
    void *userdata;

    unsigned copies; /* in flight, of all requests */
    unsigned free_slots;
    struct KubeRequestList queued;  /* the requests that wait for a slot */
    struct KubeRequestList running; /* all other unfinished requests */
};

struct KubeRequest {
    KubeClient *client;
    TAILQ_ENTRY(KubeRequest) link;
    struct KubeRequestList *list; /* the client's list that holds it; NULL once it is done */
    bool needs_slot;
    bool needs_credentials;

    KubeVerb verb;
    const KubeResource *resource;
    KubeEncodedCall encoded;
    Error invalid;

    KubeDone on_done;
    KubeItem on_item;
    void (*on_open)(KubeRequest *request, void *userdata);
    void *userdata;
    bool *freed; /* lets request_take_items() notice that on_item has freed the request */

    bool repeat;
    bool interrupted; /* by a move to another server, and it cannot be sent again */
    HttpRequest *http;
    HttpRequest *copies[REQUEST_COPIES_MAX];
    unsigned next_copy; /* the index of the oldest */
    sd_event_source *timer;
    usec_t timeout;
    usec_t sent_at;
    usec_t deadline; /* 0 until the page's first try */
    unsigned retries;

    /* The generation of the credentials with which the current HTTP request was sent. */
    unsigned generation;
    bool retried_unauthorized;

    unsigned page_size, page_size_max; /* both are 0 unless the request is a list */
    char *next_page;
    Json *items;
};

static int on_timer(sd_event_source *source, uint64_t now, void *userdata);

static void request_schedule(KubeRequest *request, usec_t delay) {
    timer_arm(request->client->event, &request->timer, delay, on_timer, request);
}

static void request_move(KubeRequest *request, struct KubeRequestList *list) {
    if (request->list)
        TAILQ_REMOVE(request->list, request, link);
    request->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, request, link);
}

static void request_cancel_copy(KubeRequest *request, HttpRequest **copy) {
    if (*copy)
        request->client->copies--;
    http_request_free(TAKE_PTR(*copy));
}

static void request_cancel_http(KubeRequest *request) {
    http_request_free(TAKE_PTR(request->http));
    ARRAY_FOREACH (copy, request->copies, REQUEST_COPIES_MAX)
        request_cancel_copy(request, copy);
}

static void client_fill_slots(KubeClient *client) {
    for (; client->free_slots > 0 && !TAILQ_EMPTY(&client->queued); client->free_slots--) {
        KubeRequest *request = TAILQ_FIRST(&client->queued);

        request_move(request, &client->running);
        request_schedule(request, 0);
    }
}

static void on_connection_ready(void *userdata) {
    KubeClient *client = userdata;

    for (KubeRequest *request = TAILQ_FIRST(&client->running); request; request = TAILQ_NEXT(request, link))
        if (request->needs_credentials)
            request_schedule(request, 0);
}

static void on_moved(bool failed, void *userdata) {
    KubeClient *client = userdata;

    for (KubeRequest *request = TAILQ_FIRST(&client->running); request; request = TAILQ_NEXT(request, link)) {
        if (!request->http || (!failed && request->verb != KUBE_WATCH))
            continue;

        bool reads = streq(request->encoded.method, "GET");
        request->interrupted = request->verb == KUBE_WATCH || (!reads && !request->repeat);
        request_cancel_http(request);
        request_schedule(request, 0);
    }
    if (client->on_moved)
        client->on_moved(client->userdata);
}

int kube_client_new(sd_event *event, const KubeClientOptions *options, KubeClient **ret, Error *error) {
    _cleanup_(kube_client_freep) KubeClient *client = new0(KubeClient, 1);

    *client = (KubeClient){
        .event = sd_event_ref(event),
        .field_manager = xstrdup(options->field_manager ? options->field_manager : PACKAGE_NAME),
        .interactive = options->interactive,
        .on_moved = options->on_moved,
        .userdata = options->userdata,
        .free_slots = options->requests_max ? options->requests_max : REQUESTS_MAX_DEFAULT,
    };
    TAILQ_INIT(&client->queued);
    TAILQ_INIT(&client->running);

    const KubeConnectionOptions connection_options = {
        .kubeconfig = options->kubeconfig,
        .context = options->context,
        .program = client->field_manager,
        .interactive = options->interactive,
        .on_ready = on_connection_ready,
        .userdata = client,
    };
    int r = kube_connection_new(event, &connection_options, &client->connection, error);
    if (r < 0)
        return r;

    client->choice = server_choice_new(event, client->connection, on_moved, client);
    *ret = TAKE_PTR(client);
    return 0;
}

void kube_client_free(KubeClient *client) {
    if (!client)
        return;

    assert(TAILQ_EMPTY(&client->queued) && TAILQ_EMPTY(&client->running));
    server_choice_free(client->choice);
    kube_connection_free(client->connection);
    free(client->field_manager);
    sd_event_unref(client->event);
    free(client);
}

sd_event *kube_client_event(const KubeClient *client) {
    return client->event;
}

KubeConnection *kube_client_connection(const KubeClient *client) {
    return client->connection;
}

const char *kube_client_server(const KubeClient *client) {
    return kube_connection_server(client->connection);
}

const char *kube_client_namespace(const KubeClient *client) {
    return kube_connection_namespace(client->connection);
}

void kube_client_set_servers(KubeClient *client, char *const *addresses) {
    server_choice_set_addresses(client->choice, addresses);
}

static void request_stop(KubeRequest *request) {
    request_cancel_http(request);
    request->timer = sd_event_source_disable_unref(request->timer);
    if (!request->list)
        return;

    if (request->needs_slot && request->list == &request->client->running)
        request->client->free_slots++;
    request_move(request, NULL);
    client_fill_slots(request->client);
}

/* Calls on_done, which may free the request. */
static void request_finish(KubeRequest *request, int result, int code, Json *object, const char *message) {
    _cleanup_free_ char *copy = xstrdup(message);
    KubeResponse response = {
        .result = result,
        .code = code,
        .reason = result < 0 ? strempty(json_get_string(object, "reason")) : "",
        .message = strempty(copy),
        .object = object,
    };

    request_stop(request);
    if (request->on_done)
        request->on_done(request, &response, request->userdata);
}

/* Proxies and the API server's throttling respond in plain text instead of with a Status, so the start of the
 * body is quoted then. */
static void request_fail_refused(KubeRequest *request, int code, Json *status, const char *body) {
    const char *given = json_get_string(status, "message");
    _cleanup_free_ char *start = xstrndup(body, MIN(strcspn(body, "\r\n"), QUOTE_MAX)),
                        *quote = text_printable(start);
    _cleanup_free_ char *message = NULL;

    if (code == 401)
        message = xasprintf("%s does not accept the credentials (Unauthorized)",
                            kube_client_server(request->client));
    else if (!isempty(given))
        message = xstrdup(given);
    else
        message = xasprintf("%s answered with HTTP status %d%s%s", kube_client_server(request->client), code,
                            *quote ? ": " : "", quote);

    request_finish(request, kube_result_from_status(code, status), code, status, message);
}

static void request_fail_malformed(KubeRequest *request, int code) {
    _cleanup_free_ char *message = xasprintf("the answer of %s is not that of a Kubernetes API server",
                                             kube_client_server(request->client));

    request_finish(request, -EBADMSG, code, NULL, message);
}

/* Returns true if it has scheduled another attempt. */
static bool request_retry(KubeRequest *request, const HttpResponse *response) {
    usec_t delay = 0;

    if (response->status == 401 && !request->retried_unauthorized) {
        request->retried_unauthorized = true;
        kube_connection_invalidate_credentials(request->client->connection, request->generation);
    } else if (response->status == 429 || (response->status >= 500 && response->retry_after > 0)) {
        delay = response->retry_after ? response->retry_after
                                      : MIN(BACKOFF_FIRST << request->retries, BACKOFF_MAX);
        delay += random_below(BACKOFF_FIRST);
    } else
        return false;

    if (request->retries++ >= RETRIES_MAX || clock_monotonic() + delay >= request->deadline)
        return false;

    request_cancel_http(request);
    request_schedule(request, delay);
    return true;
}

/* Returns false if the owner has freed the request. */
static bool request_take_items(KubeRequest *request, Json *items) {
    bool freed = false;

    request->freed = &freed;
    JSON_ARRAY_FOREACH (item, items) {
        if (!json_object_is_type(item, json_type_object))
            continue;

        json_set(item, "apiVersion", json_string(request->resource->api_version));
        json_set(item, "kind", json_string(request->resource->kind));
        if (request->on_item)
            request->on_item(request, item, request->userdata);
        else
            json_append(request->items, json_ref(item));
        if (freed)
            return false;
    }
    request->freed = NULL;
    return true;
}

static void request_ask_for_page(KubeRequest *request, unsigned size) {
    request_cancel_http(request);
    request->page_size = MIN(MAX(size, 1U), request->page_size_max);
    request->deadline = request->retries = 0;
    request->retried_unauthorized = false;
    request_schedule(request, 0);
}

static void request_take_page(KubeRequest *request, int code, Json *page) {
    /* If another kind of response were taken for an empty list, an informer would conclude that every object
     * was deleted. */
    if (!json_object_object_get_ex(page, "items", NULL) || !json_get(page, "metadata")) {
        request_fail_malformed(request, code);
        return;
    }
    if (!request_take_items(request, json_get(page, "items")))
        return;

    text_replace(&request->next_page, json_get_string(page, "metadata", "continue"));
    if (isempty(request->next_page)) {
        json_set(page, "items", TAKE_PTR(request->items));
        request_finish(request, 0, code, page, NULL);
        return;
    }

    request_ask_for_page(request, 2 * request->page_size);
}

static void request_fail_transport(KubeRequest *request, const HttpResponse *response) {
    _cleanup_free_ char *message =
        xasprintf("%s: %s", kube_client_server(request->client), response->message);

    if (response->result == -ETIMEDOUT)
        kube_connection_disconnect(request->client->connection);
    request_finish(request, response->result, 0, NULL, message);
}

static void on_response(HttpRequest *http, const HttpResponse *response, void *userdata) {
    _cleanup_json_ Json *object = NULL;
    KubeRequest *request = userdata;

    kube_request_metrics_record(request->verb, request->resource, response->status,
                                clock_monotonic() - request->sent_at);
    log_debug("%s %s: %d %s", request->encoded.method, request->encoded.path, response->status,
              strempty(response->message));
    if (response->result < 0 || response->status >= 500)
        server_choice_suspect(request->client->choice);
    if (response->result >= 0 && request_retry(request, response))
        return;

    /* A page that is too large, in bytes or in values, is requested again with fewer items. */
    bool divisible = request->page_size > 1;
    int r = response->result;
    if (r >= 0)
        r = kube_response_body_parse(response->body, response->size,
                                     request->page_size ? KUBE_IN_PAGE : KUBE_BARE,
                                     divisible ? PAGE_VALUES_MAX : SIZE_MAX, &object);

    if (r == -EMSGSIZE && divisible)
        request_ask_for_page(request, request->page_size / 4);
    else if (response->result < 0)
        request_fail_transport(request, response);
    else if (response->status / 100 != 2)
        request_fail_refused(request, response->status, object, response->body);
    else if (request->verb == KUBE_WATCH)
        request_finish(request, 0, response->status, NULL, NULL);
    else if (!json_object_is_type(object, json_type_object))
        request_fail_malformed(request, response->status);
    else if (request->verb == KUBE_LIST)
        request_take_page(request, response->status, object);
    else
        request_finish(request, 0, response->status, object, NULL);
}

/* A copy that is lost or turned away says nothing about the original, which may yet succeed. */
static void on_copy_response(HttpRequest *http, const HttpResponse *response, void *userdata) {
    KubeRequest *request = userdata;

    if (response->result >= 0 && response->status != 429 && response->status < 500)
        return on_response(http, response, request);

    ARRAY_FOREACH (copy, request->copies, REQUEST_COPIES_MAX)
        if (*copy == http)
            request_cancel_copy(request, copy);
}

static void on_watch_open(HttpRequest *http, void *userdata) {
    KubeRequest *request = userdata;

    if (request->on_open)
        request->on_open(request, request->userdata);
}

static void on_watch_line(HttpRequest *http, const char *line, size_t size, void *userdata) {
    _cleanup_json_ Json *event = NULL;
    KubeRequest *request = userdata;

    if (size == 0)
        return;

    kube_response_body_parse(line, size, KUBE_IN_EVENT, SIZE_MAX, &event);
    Json *object = json_get(event, "object");
    if (!json_object_is_type(object, json_type_object))
        request_fail_malformed(request, 200);
    else if (streq(json_get_string(event, "type"), "ERROR"))
        request_fail_refused(request, (int) json_get_int(object, "code"), object, "");
    else if (request->on_item)
        request->on_item(request, event, request->userdata);
}

static HttpRequest *request_new_http(KubeRequest *request, usec_t time_left, HttpDone on_done) {
    _cleanup_buffer_ Buffer path = {};
    _cleanup_free_ char *limit = request->page_size ? xasprintf("%u", request->page_size) : NULL;
    bool watch = request->verb == KUBE_WATCH;

    buffer_puts(&path, request->encoded.path);
    url_add_query(&path, "limit", limit);
    url_add_query(&path, "continue", request->next_page);

    HttpRequestOptions options = {
        .method = request->encoded.method,
        .url = path.data,
        .content_type = request->encoded.content_type,
        .body = request->encoded.body,
        .timeout = watch ? request->timeout + WATCH_GRACE : time_left,
        .size_max = RESPONSE_SIZE_MAX,
        .on_open = on_watch_open,
        .on_line = watch ? on_watch_line : NULL,
        .on_done = on_done,
        .userdata = request,
    };
    return kube_connection_send(request->client->connection, &options);
}

static void request_send(KubeRequest *request, usec_t time_left) {
    request->generation = kube_connection_generation(request->client->connection);
    request->sent_at = clock_monotonic();
    request->http = request_new_http(request, time_left, on_response);
    if (request->repeat)
        request_schedule(request, REPEAT_PERIOD);
}

/* The original stays until its timeout, and the new copy replaces the oldest. */
static void request_send_copy(KubeRequest *request, usec_t now) {
    KubeClient *client = request->client;
    HttpRequest **copy = &request->copies[request->next_copy];

    server_choice_suspect(client->choice);
    request_schedule(request, REPEAT_PERIOD);
    if (now >= request->deadline || (!*copy && client->copies >= CLIENT_COPIES_MAX) ||
        kube_connection_prepare(client->connection, NULL) <= 0)
        return;

    request_cancel_copy(request, copy);
    *copy = request_new_http(request, request->deadline - now, on_copy_response);
    client->copies++;
    request->next_copy = (request->next_copy + 1) % REQUEST_COPIES_MAX;
}

static int on_timer(sd_event_source *source, uint64_t due, void *userdata) {
    _cleanup_error_ Error error = {};
    KubeRequest *request = userdata;
    usec_t now = clock_monotonic();

    if (request->invalid.message) {
        request_finish(request, -EINVAL, 0, NULL, request->invalid.message);
        return 0;
    }

    if (request->interrupted && request->verb == KUBE_WATCH) {
        request_finish(request, 0, 0, NULL, NULL);
        return 0;
    }
    if (request->interrupted) {
        request_finish(request, -ECONNRESET, 0, NULL, "the API server failed before it answered");
        return 0;
    }
    if (request->http) {
        if (request->repeat)
            request_send_copy(request, now);
        return 0;
    }

    /* Time that a person spends logging in through a credential plugin does not count against the timeout. */
    if (request->deadline == 0 || (request->needs_credentials && request->client->interactive))
        request->deadline = now + request->timeout;

    request->needs_credentials = false;
    int r = kube_connection_prepare(request->client->connection, &error);
    if (r < 0)
        request_finish(request, r, 0, NULL, error_message(&error, r));
    else if (now >= request->deadline && r == 0)
        request_finish(request, -ENOKEY, 0, NULL, "the credential plugin has not answered in time");
    else if (now >= request->deadline)
        request_finish(request, -ETIMEDOUT, 0, NULL, "the request timed out");
    else if (r > 0)
        request_send(request, request->deadline - now);
    else {
        request->needs_credentials = true;
        request_schedule(request, request->deadline - now);
    }
    return 0;
}

KubeRequest *kube_request_new(KubeClient *client, const KubeCall *call, KubeDone on_done, void *userdata) {
    KubeRequest *request = new0(KubeRequest, 1);

    *request = (KubeRequest){
        .client = client,
        .needs_slot = !call->urgent && call->verb != KUBE_WATCH,
        .repeat = call->repeat,
        .verb = call->verb,
        .resource = call->resource,
        .on_done = on_done,
        .on_item = call->on_item,
        .on_open = call->on_open,
        .userdata = userdata,
        .timeout = call->timeout ? MIN(call->timeout, USEC_PER_DAY) : KUBE_TIMEOUT_DEFAULT,
        .items = call->verb == KUBE_LIST ? json_new_array() : NULL,
    };
    if (call->verb == KUBE_LIST)
        request->page_size = request->page_size_max = call->page_size ?: PAGE_SIZE_DEFAULT;
    kube_call_encode(call, client->field_manager, &request->encoded, &request->invalid);

    request_move(request, request->needs_slot ? &client->queued : &client->running);
    if (request->needs_slot)
        client_fill_slots(client);
    else
        request_schedule(request, 0);
    return request;
}

void kube_request_free(KubeRequest *request) {
    if (!request)
        return;

    if (request->freed)
        *request->freed = true;
    request_stop(request);
    kube_encoded_call_done(&request->encoded);
    error_done(&request->invalid);
    json_unref(request->items);
    free(request->next_page);
    free(request);
}

typedef struct Outcome {
    bool done;
    int result;
    Json *object;
    Error *error;
} Outcome;

static void on_call_done(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Outcome *outcome = userdata;

    outcome->done = true;
    if (response->result < 0)
        outcome->result = error_set(outcome->error, response->result, "%s", response->message);
    else
        outcome->object = json_ref(response->object);
}

int kube_client_call(KubeClient *client, const KubeCall *call, Json **ret, Error *error) {
    Outcome outcome = {.error = error};
    _cleanup_(kube_request_freep) KubeRequest *request =
        kube_request_new(client, call, on_call_done, &outcome);

    while (!outcome.done) {
        int r = sd_event_run(client->event, USEC_INFINITY);
        if (r < 0)
            return error_set(error, r == -ESTALE ? -ECANCELED : r, "the event loop has stopped");
    }

    if (ret && outcome.result >= 0)
        *ret = outcome.object;
    else
        json_unref(outcome.object);
    return outcome.result;
}
