/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "lib/base/json.h"

/* The images that a resource's pods run or will run, as far as the object tells: an array of names. */
Json *images_view_new(Json *object);
