/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A write to the API server that a step makes directly, without the work queue. There is one request at a
 * time for one purpose. The request is not repeated as it was: its end triggers a step, which works out
 * afresh whether anything has to be sent, and this module makes that step back off after repeated
 * failures. */

#include "controllers/mysql/cluster/step-trigger.h"

/* A part embeds it, and leaves the fields to this module. */
typedef struct RetryingRequest {
    ResourceHandle *handle;
    StepTrigger *trigger;
    KubeRequest *request;
    unsigned failures;
    usec_t not_before;
} RetryingRequest;

void retrying_request_init(RetryingRequest *request, ResourceHandle *handle, StepTrigger *trigger);
void retrying_request_done(RetryingRequest *request);

bool retrying_request_is_pending(const RetryingRequest *request);

/* False while a request is pending or the back-off lasts. In both cases a step follows when that is over. */
bool retrying_request_may_send(RetryingRequest *request);

/* Sends the call as an urgent one in the cluster's namespace, and takes over its body. The callback must end
 * the request with one of the two functions below. */
void retrying_request_send(RetryingRequest *request, KubeCall call, KubeDone on_done, void *userdata);

/* The same for a GET of the MySQLCluster itself. */
void retrying_request_get_cluster(RetryingRequest *request, KubeDone on_done, void *userdata);

/* Ends the request, which frees the response, and triggers a step. The purpose completes "Cannot ..." in the
 * log. */
void retrying_request_finish(RetryingRequest *request, const KubeResponse *response, const char *purpose);

/* The same for a read that follows a failed write, which must not reset the back-off of that write. */
void retrying_request_finish_reread(RetryingRequest *request);
