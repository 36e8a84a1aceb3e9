/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Lets through the HTTP callers whose bearer token Kubernetes knows (a TokenReview), and to whom it grants
 * `get` on a path (a SubjectAccessReview). Verdicts are remembered for a short while, under a digest of the
 * token. Neither they nor the reviews can grow past a small cap: tokens wait for their review in the order of
 * their coming, each holding one of the server's connections. */

#include "lib/kube/client.h"
#include "lib/net/http-server.h"

typedef struct TokenGate TokenGate;

/* The client and the path must outlive the gate. */
TokenGate *token_gate_new(KubeClient *client, const char *path) _returns_nonnull_;

/* Resumes the calls that wait, so it must come before their server is freed. */
void token_gate_free(TokenGate *gate);

/* If false, the call has been refused, or suspended until the verdict is there. */
bool token_gate_admits(TokenGate *gate, HttpCall *call);
