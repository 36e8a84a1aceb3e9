/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps the EndpointSlices of one Service right while Kubernetes' controller manager does not, as when it has
 * died with the primary's node.
 *
 * The slices remain the controller manager's, and it gets a head start. The writer patches a slice only once
 * that has been wrong for a while, and only to what the Service and the pods in the API say (endpoints.h). So
 * it writes nothing while the controller manager works, and leaves nothing to undo when that returns. If the
 * same correction is needed again and again, the head start doubles each time.
 *
 * Each patch is a compare-and-swap. That of a former leader, which was suspended with it in hand, fails if
 * the slice has moved on since. If the slice has not, the present leader sees it go wrong, and corrects it.
 */

#include "controllers/mysql/cluster/retrying-request.h"

/* The routing embeds it, and leaves the fields to this module. */
typedef struct SliceWriter {
    RetryingRequest request;
    uint64_t selector;  /* a digest of the Service's; 0 before that has been seen */
    usec_t wrong_since; /* 0 while the slices are right */
    bool moved;         /* the selector has changed, and the slices have not followed yet */
    uint64_t written;   /* a digest of the latest correction */
    unsigned repeats;   /* how often in a row that has been written */
} SliceWriter;

void slice_writer_init(SliceWriter *writer, ResourceHandle *handle, StepTrigger *trigger);
void slice_writer_done(SliceWriter *writer);

/* The arguments are as for endpoints_correction(). The Service is NULL if its slices are to be left alone. */
void slice_writer_observe(SliceWriter *writer, Json *service, Json *slices, Json *pods);

/* Sends a patch if one is due. With only_if_moved, the slices follow the selector and no other change. */
void slice_writer_update(SliceWriter *writer, const char *service_name, bool only_if_moved);
