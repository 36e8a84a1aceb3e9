/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The status of a MySQLOperation. */

#include <stdarg.h>

#include "api/mysql/operation.h"
#include "lib/runtime/plan.h"

/* Plans the phase with its times and its condition, and keeps what the stored status has to remember. */
void operation_plan_status(const Observation *seen, Plan *plan, OperationPhase phase, const char *reason,
                           const char *format, va_list arguments) _printf_(5, 0);
