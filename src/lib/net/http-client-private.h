/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Only tests/fuzz/fuzz-websocket.c includes this. */

#include "lib/net/http-client.h"
