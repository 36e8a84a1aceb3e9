/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* An Application's spec. The webhooks and the controller share its defaults and its checks. */

#include "api/apps/webapp.h"

#define KIND_APPLICATION "Application"
#define PLURAL_APPLICATION "applications"

#define APPLICATION_FINALIZER APP_GROUP "/finalizer"
#define LABEL_APPLICATION APP_GROUP "/application" /* the Application's name */
#define CONTAINER_APPLICATION "app"

/* Each takes the whole object. */

/* A copy of the spec with its defaults, or NULL if there is no spec. Any spec will do, however wrong. */
Json *application_spec_defaulted(Json *object);

/* The Deployment's metadata and spec that either form comes to, whether or not it is enabled. The message of
 * -EINVAL starts with the field. */
int application_spec_parse(Json *object, Json **ret_deployment, Error *error);

bool application_is_enabled(Json *object);
