/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The metrics that can block: those of mysqld and of the volume. A MetricsSample is a Worker's job. */

#include "lib/base/buffer.h"
#include "mysql/accounts/system.h"

typedef struct MetricsSample {
    bool running; /* mysqld is running, and is to be asked */
    char password[PASSWORD_SIZE];

    bool answered;
    Buffer text;
} MetricsSample;

void metrics_sample_take(void *job); /* blocks */
void metrics_sample_free(void *job);

/* NULL stands for a sample that has not come in time. */
void metrics_sample_write(const MetricsSample *sample, Buffer *out);
