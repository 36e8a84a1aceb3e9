/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopd/metrics/token-auth.h"

#include <openssl/sha.h>

#include "lib/base/alloc.h"
#include "lib/base/hashmap.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define VERDICTS_MAX 64
#define REVIEWS_MAX 4
#define WAITING_MAX 4 /* calls for one review */
#define REVIEW_TIMEOUT (4 * USEC_PER_SEC)
#define ADMITTED_FOR USEC_PER_MINUTE
#define REFUSED_FOR (5 * USEC_PER_SEC)

#define SCHEME "Bearer "

static const KubeResource token_reviews = {"authentication.k8s.io/v1", "TokenReview", "tokenreviews"};
static const KubeResource access_reviews = {"authorization.k8s.io/v1", "SubjectAccessReview",
                                            "subjectaccessreviews"};

typedef struct Answer {
    unsigned status;
    const char *text;
} Answer;

static const Answer admitted = {200};
static const Answer unknown = {401, "This needs a bearer token that Kubernetes accepts.\n"};
static const Answer forbidden = {
    403, "The token's user may not get this path: bind it to mysqlop-metrics-reader.\n"};
static const Answer busy = {429, "Too many tokens are being reviewed.\n"};
static const Answer failed = {503, "The daemon cannot review tokens just now; its log says why.\n"};

struct TokenGate {
    KubeClient *client;
    const char *path;
    Hashmap *verdicts; /* oldest first */
    unsigned reviews;
    bool complained;
};

typedef struct Verdict {
    TokenGate *gate;
    const Answer *answer; /* NULL until the review has ended */
    usec_t until;
    Json *token;          /* only while it waits for its turn */
    KubeRequest *request; /* only during the review */
    HttpCall *waiting[WAITING_MAX];
    size_t n_waiting;
} Verdict;

static void verdict_give(Verdict *verdict, const Answer *answer) {
    verdict->answer = answer;
    verdict->until = clock_monotonic() + (answer == &admitted ? ADMITTED_FOR : REFUSED_FOR);
    verdict->gate->reviews -= verdict->request != NULL;
    json_unref(TAKE_PTR(verdict->token));
    kube_request_free(TAKE_PTR(verdict->request));
    while (verdict->n_waiting > 0)
        http_call_resume(verdict->waiting[--verdict->n_waiting]);
}

static void verdict_free(void *value) {
    Verdict *verdict = value;

    if (!verdict->answer)
        verdict_give(verdict, &failed);
    free(verdict);
}

TokenGate *token_gate_new(KubeClient *client, const char *path) {
    TokenGate *gate = new0(TokenGate, 1);

    *gate = (TokenGate){.client = client, .path = path, .verdicts = hashmap_new(verdict_free)};
    return gate;
}

void token_gate_free(TokenGate *gate) {
    if (!gate)
        return;

    hashmap_free(gate->verdicts);
    free(gate);
}

/* Urgent, so that strangers with tokens take no turn from the controllers. Takes over the spec. */
static void verdict_ask(Verdict *verdict, const KubeResource *resource, Json *spec, KubeDone on_done) {
    _cleanup_json_ Json *body = JSON_OBJECT({"apiVersion", json_string(resource->api_version)},
                                            {"kind", json_string(resource->kind)},
                                            {"spec", spec});
    const KubeCall call = {KUBE_CREATE, resource, .body = body, .urgent = true, .timeout = REVIEW_TIMEOUT};

    kube_request_free(verdict->request);
    verdict->request = kube_request_new(verdict->gate->client, &call, on_done, verdict);
}

static void on_token_reviewed(KubeRequest *request, const KubeResponse *response, void *userdata);

static void gate_start_reviews(TokenGate *gate) {
    HASHMAP_FOREACH (entry, gate->verdicts) {
        Verdict *verdict = entry.value;

        if (verdict->token && gate->reviews < REVIEWS_MAX) {
            Json *token = TAKE_PTR(verdict->token);

            gate->reviews++;
            verdict_ask(verdict, &token_reviews, JSON_OBJECT({"token", token}), on_token_reviewed);
        }
    }
}

static void review_end(Verdict *verdict, const Answer *answer) {
    verdict_give(verdict, answer);
    gate_start_reviews(verdict->gate);
}

/* A server that finds the review malformed may quote it, and so the token. */
static void verdict_fail(Verdict *verdict, const KubeResponse *response) {
    bool quotable = response->code == 0 || response->result == -EPERM || response->result == -EACCES;

    log_full(verdict->gate->complained ? LOG_DEBUG : LOG_WARNING, "Cannot review a token for %s: %s",
             verdict->gate->path, quotable ? response->message : strerror(-response->result));
    verdict->gate->complained = true;
    review_end(verdict, &failed);
}

static void on_access_reviewed(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Verdict *verdict = userdata;

    if (response->result < 0)
        return verdict_fail(verdict, response);

    verdict->gate->complained = false;
    review_end(verdict, json_get_bool(response->object, "status", "allowed") ? &admitted : &forbidden);
}

static void on_token_reviewed(KubeRequest *request, const KubeResponse *response, void *userdata) {
    Verdict *verdict = userdata;
    Json *user = json_get(response->object, "status", "user");

    if (response->result < 0)
        return verdict_fail(verdict, response);
    if (!json_get_bool(response->object, "status", "authenticated"))
        return review_end(verdict, &unknown);

    Json *attributes = JSON_OBJECT({"verb", json_string("get")}, {"path", json_string(verdict->gate->path)});
    verdict_ask(verdict, &access_reviews,
                JSON_OBJECT({"user", json_ref(json_get(user, "username"))},
                            {"uid", json_ref(json_get(user, "uid"))},
                            {"groups", json_ref(json_get(user, "groups"))},
                            {"extra", json_ref(json_get(user, "extra"))},
                            {"nonResourceAttributes", attributes}), on_access_reviewed);
}

/* Refusals make room first, so that wrong tokens do not push out the right ones. */
static void gate_forget(TokenGate *gate) {
    usec_t now = clock_monotonic();

    HASHMAP_FOREACH (entry, gate->verdicts) {
        const Verdict *verdict = entry.value;
        bool crowded = hashmap_size(gate->verdicts) >= VERDICTS_MAX && verdict->answer != &admitted;

        if (verdict->answer && (now >= verdict->until || crowded))
            hashmap_remove(gate->verdicts, entry.key);
    }
}

/* NULL if there is none, and no room for a review. */
static Verdict *gate_verdict(TokenGate *gate, const char *token) {
    uint8_t digest[SHA256_DIGEST_LENGTH];

    alloc_check(SHA256((const uint8_t *) token, strlen(token), digest));
    _cleanup_free_ char *key = text_hex(digest, sizeof(digest));
    Verdict *verdict = hashmap_get(gate->verdicts, key);
    if (verdict && (!verdict->answer || clock_monotonic() < verdict->until))
        return verdict;

    gate_forget(gate);
    if (hashmap_size(gate->verdicts) >= VERDICTS_MAX)
        return NULL;

    verdict = new0(Verdict, 1);
    *verdict = (Verdict){.gate = gate, .token = json_string(token)};
    hashmap_put(gate->verdicts, key, verdict);
    gate_start_reviews(gate);
    return verdict;
}

static bool refuse(HttpCall *call, const Answer *answer) {
    http_call_reply(call, answer->status, "text/plain; charset=utf-8", answer->text);
    return false;
}

bool token_gate_admits(TokenGate *gate, HttpCall *call) {
    const char *header = strempty(http_call_header(call, "Authorization"));

    if (strncasecmp(header, SCHEME, strlen(SCHEME)) != 0 || !header[strlen(SCHEME)])
        return refuse(call, &unknown);

    Verdict *verdict = gate_verdict(gate, header + strlen(SCHEME));
    if (!verdict || verdict->n_waiting == WAITING_MAX)
        return refuse(call, &busy);
    if (verdict->answer)
        return verdict->answer == &admitted || refuse(call, verdict->answer);

    verdict->waiting[verdict->n_waiting++] = call;
    http_call_suspend(call);
    return false;
}
