/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controller of Application. An Application becomes one Deployment, for as long as spec.enabled is
 * true. */

#include "lib/runtime/runtime.h"

extern const Controller application_controller;
