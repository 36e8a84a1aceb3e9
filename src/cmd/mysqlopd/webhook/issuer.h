/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Self-managed certificates for the webhooks. Daemons share only a CA, in a Secret that the first one
 * creates. Each keeps that CA in the webhook configurations, and issues itself a certificate for the names by
 * which they call it. Every write is a compare-and-swap, so this needs no leader. */

#include "lib/kube/client.h"
#include "lib/net/certificate.h"

#define WEBHOOK_SECRET "mysqlopd-webhook"

typedef struct WebhookIssuer WebhookIssuer;

/* Runs from the loop, with each new certificate. The pair stays the issuer's. */
typedef void (*WebhookIssued)(const KeyPair *pair, void *userdata);

/* The namespace is the Secret's, and the name that of both configurations. */
WebhookIssuer *webhook_issuer_new(KubeClient *client, const char *namespace, const char *name,
                                  WebhookIssued on_issued, void *userdata);
void webhook_issuer_free(WebhookIssuer *issuer);
