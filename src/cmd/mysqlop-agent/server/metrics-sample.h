/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The metrics that take waiting for: mysqld's and the volume's. A Sample is a Worker's job. */

#include "lib/base/buffer.h"
#include "mysql/accounts/system.h"

typedef struct Sample {
    bool running; /* whether to ask mysqld, and with which password */
    char password[PASSWORD_SIZE];

    bool answered;
    Buffer text;
} Sample;

void sample_take(void *job); /* blocks */
void sample_free(void *job);

/* NULL stands for a sample that has not come in time. */
void sample_write(const Sample *sample, Buffer *out);
