/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The spec of an Application, which describes one Deployment: either by an image alone, or by a whole
 * template. The webhooks and the controller both use this module, so that they agree on the defaults and the
 * checks. */

#include "api/apps/webapp.h"

#define APPLICATION_FINALIZER APP_GROUP "/finalizer"
#define LABEL_APPLICATION APP_GROUP "/application" /* the Application's name */
#define CONTAINER_APPLICATION "app"

/* Each function takes the whole Application, and not just its spec. */

/* Returns a copy of the spec with the defaults filled in, or NULL if there is no spec. The spec may be
 * invalid. */
Json *application_spec_defaulted(Json *object);

/* Checks the spec, and returns the metadata and spec of its Deployment, even if the Application is disabled.
 * The message of -EINVAL starts with the field. */
int application_spec_parse(Json *object, Json **ret_deployment, Error *error);

bool application_is_enabled(Json *object);
