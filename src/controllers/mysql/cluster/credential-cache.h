/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Remembers the contents of a cluster's two Secrets (resources/credentials.h), so that a pass can restore one
 * that is deleted or damaged. It also holds the HTTP client with which the daemon calls the cluster's agents
 * and its archiver, since the client's certificate is issued by the CA in the internal Secret, and
 * the Upstream that spec.source and the user's Secrets make. */

#include "controllers/mysql/resources/credentials.h"
#include "lib/net/http-client.h"
#include "lib/runtime/runtime.h"

typedef struct CredentialCache CredentialCache;

typedef struct CredentialChange {
    bool any;
    bool client_replaced; /* the earlier client must not be used for another request */
    bool same_authority;  /* connections that the earlier client has made are still to be trusted */
} CredentialChange;

CredentialCache *credential_cache_new(ResourceHandle *handle, sd_event *event);
void credential_cache_free(CredentialCache *cache);

/* Reads all those Secrets from the runtime's cache. The object is the MySQLCluster. */
CredentialChange credential_cache_update(CredentialCache *cache, Json *object);

const Credentials *credential_cache_state(const CredentialCache *cache);

/* NULL until there is a usable CA. It stays the cache's. */
HttpClient *credential_cache_client(const CredentialCache *cache);

/* For DesiredState.upstream. It is NULL unless spec.source and its Secrets can be used, and stays the
 * cache's. Those Secrets are cached only once a pass has called source_secrets_check(), and so only by the
 * leader. */
Json *credential_cache_upstream(const CredentialCache *cache);
