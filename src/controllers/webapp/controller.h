/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/runtime/runtime.h"

extern const Controller webapp_controller;
