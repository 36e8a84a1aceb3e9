/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Serves the admission webhooks, on a leader and a standby alike. */

#include "cmd/mysqlopd/options.h"
#include "lib/kube/client.h"

typedef struct Webhook Webhook;

/* Copies what it needs of the options. It fails only if it cannot listen: a missing certificate is logged and
 * waited for, since no failover should depend on one. */
int webhook_new(sd_event *event, const Options *options, Webhook **ret, Error *error);
void webhook_free(Webhook *webhook);

/* For self-managed certificates, whose Secret is in that namespace. Call it with NULL, or free the webhook,
 * before the client goes. The webhook may be NULL. */
void webhook_set_client(Webhook *webhook, KubeClient *client, const char *namespace);
