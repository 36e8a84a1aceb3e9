/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Self-managed certificates for the admission webhooks, for when no certificate directory is given.
 *
 * The daemons share only a CA, in a Secret that the first of them creates. Each daemon keeps that CA in the
 * caBundle of both webhook configurations, and issues itself a certificate for the host names under which
 * those configurations call it. Every write is a compare-and-swap, so this needs no leader. */

#include "lib/kube/client.h"
#include "lib/net/certificate.h"

#define WEBHOOK_SECRET "mysqlopd-webhook"

typedef struct WebhookIssuer WebhookIssuer;

/* Called from the event loop with each new certificate. The pair is valid only during the call. */
typedef void (*WebhookIssued)(const KeyPair *pair, void *userdata);

/* The namespace is that of the Secret. The name is that of both the mutating and the validating
 * configuration. */
WebhookIssuer *webhook_issuer_new(KubeClient *client, const char *namespace, const char *name,
                                  WebhookIssued on_issued, void *userdata);
void webhook_issuer_free(WebhookIssuer *issuer);
