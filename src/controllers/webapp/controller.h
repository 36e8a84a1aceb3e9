/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The controller of WebApp. A WebApp becomes a Deployment and, if its spec asks for them, a Service, an
 * Ingress and a HorizontalPodAutoscaler. Its pods can get the connection details of a MySQLUser as
 * environment variables. */

#include "lib/runtime/runtime.h"

extern const Controller webapp_controller;
