/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controller of RedisCluster. */

#include "lib/runtime/runtime.h"

extern const Controller redis_cluster_controller;
