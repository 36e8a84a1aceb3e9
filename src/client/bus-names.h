/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

#include "client/dbus.h"
