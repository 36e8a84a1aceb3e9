/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Protects an HTTP path with Kubernetes bearer tokens, as kube-rbac-proxy does. A caller is allowed if a
 * TokenReview authenticates its token, and a SubjectAccessReview grants its user `get` on the path.
 *
 * The answer for a token is cached for a short time, under a digest of the token. Anyone who can reach the
 * port can send tokens, so the number of cached answers and of concurrent reviews is capped. Tokens are
 * reviewed in the order of their arrival, and each waiting call holds one of the server's connections. */

#include "lib/kube/client.h"
#include "lib/net/http-server.h"

typedef struct TokenAuth TokenAuth;

/* The client and the path must outlive the TokenAuth. */
TokenAuth *token_auth_new(KubeClient *client, const char *path) _returns_nonnull_;

/* Resumes the suspended calls, so it must be called before their HTTP server is freed. */
void token_auth_free(TokenAuth *auth);

/* Returns false after sending the refusal itself, or after suspending the call. The handler of a suspended
 * call runs again once the token has been reviewed. */
bool token_auth_check(TokenAuth *auth, HttpCall *call);
