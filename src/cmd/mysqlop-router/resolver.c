/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlop-router/resolver.h"

#include <netdb.h>

#include "cmd/mysqlop-router/address-book.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

typedef struct LookupJob {
    char *name;
    int result; /* of getaddrinfo() */
    char **addresses;
} LookupJob;

struct Resolver {
    Worker *worker;
    usec_t started;
    bool failing;
    char **addresses;
};

static void lookup_run(void *argument) {
    LookupJob *job = argument;
    struct addrinfo *found;
    char address[ADDRESS_SIZE];

    job->result = getaddrinfo(job->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (job->result != 0)
        return;

    for (const struct addrinfo *a = found; a && strv_length(job->addresses) < ADDRESSES_MAX; a = a->ai_next)
        if (getnameinfo(a->ai_addr, a->ai_addrlen, address, sizeof(address), NULL, 0, NI_NUMERICHOST) == 0)
            strv_append(&job->addresses, address);
    freeaddrinfo(found);
}

static void lookup_done(void *argument, void *userdata) {
    LookupJob *job = argument;
    Resolver *resolver = userdata;

    if (job->result != 0 && !resolver->failing)
        log_warning("Cannot resolve %s, so only known addresses are tried: %s", job->name,
                    gai_strerror(job->result));
    resolver->failing = job->result != 0;

    strv_free(resolver->addresses);
    resolver->addresses = TAKE_PTR(job->addresses);
}

static void lookup_destroy(void *argument) {
    LookupJob *job = argument;

    free(job->name);
    strv_free(job->addresses);
    free(job);
}

static const WorkerType lookup_type = {sizeof(LookupJob), lookup_run, lookup_done, lookup_destroy,
                                       .notifies = true};

int resolver_new(WorkerGroup *workers, const char *name, Resolver **ret) {
    _cleanup_free_ Resolver *resolver = new0(Resolver, 1);

    int r = worker_new(workers, &lookup_type, resolver, &resolver->worker);
    if (r < 0)
        return r;

    LookupJob *job = worker_job(resolver->worker);
    job->name = xstrdup(name);
    *ret = TAKE_PTR(resolver);
    return 0;
}

void resolver_free(Resolver *resolver) {
    if (!resolver)
        return;

    worker_free(resolver->worker);
    strv_free(resolver->addresses);
    free(resolver);
}

void resolver_refresh(Resolver *resolver, usec_t interval) {
    usec_t now = clock_monotonic();

    if (!worker_job(resolver->worker) || (resolver->started && now < resolver->started + interval))
        return;
    resolver->started = now;
    worker_start(resolver->worker);
}

char *const *resolver_addresses(const Resolver *resolver) {
    return resolver->addresses;
}
