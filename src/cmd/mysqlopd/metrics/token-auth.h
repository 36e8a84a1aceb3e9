/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Lets through the HTTP callers whose bearer token Kubernetes knows (a TokenReview), and to whom it grants
 * `get` on a path (a SubjectAccessReview). Verdicts are remembered for a short while, under a digest of the
 * token. Neither they nor the reviews can grow past a small cap: tokens wait for their review in the order of
 * their coming, each holding one of the server's connections. */

#include "lib/kube/client.h"
#include "lib/net/http-server.h"

typedef struct TokenAuth TokenAuth;

/* The client and the path must outlive the auth. */
TokenAuth *token_auth_new(KubeClient *client, const char *path) _returns_nonnull_;

/* Resumes the calls that wait, so it must come before their server is freed. */
void token_auth_free(TokenAuth *auth);

/* If false, the call has been refused, or suspended until the verdict is there. */
bool token_auth_check(TokenAuth *auth, HttpCall *call);
