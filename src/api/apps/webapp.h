/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* A WebApp's spec, checked and with every default filled in. Its strings and JSON values are borrowed from
 * the object that it was parsed from. */

#include "lib/base/json.h"

#define APP_GROUP "app.mycompany.io"

#define LABEL_WEBAPP APP_GROUP "/webapp"              /* the WebApp's name */
#define ANNOTATION_CONNECTION APP_GROUP "/connection" /* on a pod: a digest of its database variables */
#define CONTAINER_WEB "web"

typedef struct WebAppSpec {
    const char *name;
    unsigned replicas;
    const char *image;
    unsigned port;             /* 0 for none */
    const char *database_user; /* NULL for none */

    /* In Kubernetes' own form, and NULL where the user gave none. */
    Json *image_pull_secrets;
    Json *command;
    Json *env;
    Json *resources;
    Json *security_context;

    struct {
        Json *given; /* NULL without spec.ingress */
        const char *host, *path, *class_name, *tls_secret;
    } ingress;

    struct {
        Json *given; /* NULL without spec.autoscaling */
        unsigned min, max, cpu_percent;
    } autoscaling;
} WebAppSpec;

/* Takes the whole object. The message of -EINVAL starts with the field. */
int webapp_spec_parse(Json *object, WebAppSpec *ret, Error *error);
