/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The HTTPS server of the admission webhooks, which runs on the leader and on standbys alike. Its certificate
 * comes from --webhook-cert-dir if that is set, and otherwise from issuer.h. */

#include "cmd/mysqlopd/options.h"
#include "lib/kube/client.h"

typedef struct Webhook Webhook;

/* Copies what it needs of the options. It fails only if it cannot listen. A missing certificate is logged and
 * waited for, since a failover must never depend on the webhooks' certificate. */
int webhook_new(sd_event *event, const Options *options, Webhook **ret, Error *error);
void webhook_free(Webhook *webhook);

/* Gives the webhook an API client for self-managed certificates, and the namespace of their Secret. Before
 * that client is freed, call this with NULL or free the webhook. The webhook may be NULL. */
void webhook_set_client(Webhook *webhook, KubeClient *client, const char *namespace);
