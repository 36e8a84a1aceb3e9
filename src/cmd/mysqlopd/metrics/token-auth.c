/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/metrics/token-auth.h"

#include <openssl/sha.h>

#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define TOKENS_MAX 64
#define RUNNING_MAX 4
#define WAITING_MAX 4 /* HTTP calls that may wait for the review of one token */
#define REVIEW_TIMEOUT (4 * USEC_PER_SEC)
#define ALLOWED_FOR USEC_PER_MINUTE
#define REFUSED_FOR (5 * USEC_PER_SEC)

#define SCHEME "Bearer "

static const KubeResource token_reviews = {"authentication.k8s.io/v1", "TokenReview", "tokenreviews"};
static const KubeResource access_reviews = {"authorization.k8s.io/v1", "SubjectAccessReview",
                                            "subjectaccessreviews"};

typedef struct Answer {
    unsigned status;
    const char *text;
} Answer;

static const Answer allowed = {200};
static const Answer unauthenticated = {401, "This needs a bearer token that Kubernetes accepts.\n"};
static const Answer forbidden = {
    403, "The token's user may not get this path: bind it to mysqlop-metrics-reader.\n"};
static const Answer busy = {429, "Too many tokens are being reviewed.\n"};
static const Answer failed = {503, "The daemon cannot review tokens just now; its log says why.\n"};

struct TokenAuth {
    KubeClient *client;
    const char *path;
    Hashmap *by_digest; /* from a token's SHA-256 to its Review, oldest first */
    unsigned n_running;
    bool warned;
};

/* The review of one token: first queued, then running, and then a cached answer. */
typedef struct Review {
    TokenAuth *auth;
    const Answer *answer; /* NULL until the review has ended */
    usec_t until;
    Json *token;          /* only while the review is queued */
    KubeRequest *request; /* only while the review is running */
    HttpCall *waiting[WAITING_MAX];
    size_t n_waiting;
} Review;

static void review_set_answer(Review *review, const Answer *answer) {
    review->answer = answer;
    review->until = clock_monotonic() + (answer == &allowed ? ALLOWED_FOR : REFUSED_FOR);
    review->auth->n_running -= review->request != NULL;
    json_unref(TAKE_PTR(review->token));
    kube_request_free(TAKE_PTR(review->request));
    while (review->n_waiting > 0)
        http_call_resume(review->waiting[--review->n_waiting]);
}

static void review_free(void *value) {
    Review *review = value;

    if (!review->answer)
        review_set_answer(review, &failed);
    free(review);
}

TokenAuth *token_auth_new(KubeClient *client, const char *path) {
    TokenAuth *auth = new0(TokenAuth, 1);

    *auth = (TokenAuth){.client = client, .path = path, .by_digest = hashmap_new(review_free)};
    return auth;
}

void token_auth_free(TokenAuth *auth) {
    if (!auth)
        return;

    hashmap_free(auth->by_digest);
    free(auth);
}

/* The request is urgent, so it does not count against the client's limit for ordinary requests. A flood of
 * tokens thus cannot delay the controllers. Takes ownership of the spec. */
static void review_send(Review *review, const KubeResource *resource, Json *spec, KubeDone on_done) {
    _cleanup_json_ Json *body = JSON_OBJECT({"apiVersion", json_string(resource->api_version)},
                                            {"kind", json_string(resource->kind)},
                                            {"spec", spec});
    const KubeCall call = {KUBE_CREATE, resource, .body = body, .urgent = true, .timeout = REVIEW_TIMEOUT};

    kube_request_free(review->request);
    review->request = kube_request_new(review->auth->client, &call, on_done, review);
}

static void on_token_reviewed(KubeRequest *request, const KubeResponse *response, void *userdata);

static void start_queued_reviews(TokenAuth *auth) {
    HASHMAP_FOREACH (entry, auth->by_digest) {
        Review *review = entry.value;

        if (review->token && auth->n_running < RUNNING_MAX) {
            Json *token = TAKE_PTR(review->token);

            auth->n_running++;
            review_send(review, &token_reviews, JSON_OBJECT({"token", token}), on_token_reviewed);
        }
    }
}

static void review_end(Review *review, const Answer *answer) {
    review_set_answer(review, answer);
    start_queued_reviews(review->auth);
}

/* An API server that finds a review malformed may quote it, token included. So the server's message is logged
 * only for failures that cannot do that. */
static void review_fail(Review *review, const KubeResponse *response) {
    bool quotable = response->code == 0 || response->result == -EPERM || response->result == -EACCES;

    log_full(review->auth->warned ? LOG_DEBUG : LOG_WARNING, "Cannot review a token for %s: %s",
             review->auth->path, quotable ? response->message : strerror(-response->result));
    review->auth->warned = true;
    review_end(review, &failed);
}

static void on_access_reviewed(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Review *review = userdata;

    if (response->result < 0)
        return review_fail(review, response);

    review->auth->warned = false;
    review_end(review, json_get_bool(response->object, "status", "allowed") ? &allowed : &forbidden);
}

static void on_token_reviewed(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Review *review = userdata;
    Json *user = json_get(response->object, "status", "user");

    if (response->result < 0)
        return review_fail(review, response);
    if (!json_get_bool(response->object, "status", "authenticated"))
        return review_end(review, &unauthenticated);

    Json *attributes = JSON_OBJECT({"verb", json_string("get")}, {"path", json_string(review->auth->path)});
    review_send(review, &access_reviews,
                JSON_OBJECT({"user", json_ref(json_get(user, "username"))},
                            {"uid", json_ref(json_get(user, "uid"))},
                            {"groups", json_ref(json_get(user, "groups"))},
                            {"extra", json_ref(json_get(user, "extra"))},
                            {"nonResourceAttributes", attributes}), on_access_reviewed);
}

/* Removes expired answers. If the cache is full it also removes refusals, but no token that is still allowed,
 * so that wrong tokens cannot push out the right ones. */
static void evict_answers(TokenAuth *auth) {
    usec_t now = clock_monotonic();

    HASHMAP_FOREACH (entry, auth->by_digest) {
        const Review *review = entry.value;
        bool crowded = hashmap_size(auth->by_digest) >= TOKENS_MAX && review->answer != &allowed;

        if (review->answer && (now >= review->until || crowded))
            hashmap_remove(auth->by_digest, entry.key);
    }
}

/* Returns NULL if the token is new and there is no room for it. */
static Review *find_or_queue_review(TokenAuth *auth, const char *token) {
    uint8_t digest[SHA256_DIGEST_LENGTH];

    alloc_check(SHA256((const uint8_t *) token, strlen(token), digest));
    _cleanup_free_ char *key = text_hex(digest, sizeof(digest));
    Review *review = hashmap_get(auth->by_digest, key);
    if (review && (!review->answer || clock_monotonic() < review->until))
        return review;

    evict_answers(auth);
    if (hashmap_size(auth->by_digest) >= TOKENS_MAX)
        return NULL;

    review = new0(Review, 1);
    *review = (Review){.auth = auth, .token = json_string(token)};
    hashmap_put(auth->by_digest, key, review);
    start_queued_reviews(auth);
    return review;
}

static bool refuse(HttpCall *call, const Answer *answer) {
    http_call_reply(call, answer->status, "text/plain; charset=utf-8", answer->text);
    return false;
}

bool token_auth_check(TokenAuth *auth, HttpCall *call) {
    const char *header = strempty(http_call_header(call, "Authorization"));

    if (strncasecmp(header, SCHEME, strlen(SCHEME)) != 0 || !header[strlen(SCHEME)])
        return refuse(call, &unauthenticated);

    Review *review = find_or_queue_review(auth, header + strlen(SCHEME));
    if (!review || review->n_waiting == WAITING_MAX)
        return refuse(call, &busy);
    if (review->answer == &allowed)
        return true;
    if (review->answer)
        return refuse(call, review->answer);

    review->waiting[review->n_waiting++] = call;
    http_call_suspend(call);
    return false;
}
