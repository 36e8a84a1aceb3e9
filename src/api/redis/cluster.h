/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The RedisCluster resource: its public names, and its spec, checked and with every default filled in. */

#include "api/pod.h"

#define REDIS_GROUP "cache.example.com"
#define KIND_REDIS "RedisCluster"

#define REDIS_FINALIZER REDIS_GROUP "/finalizer"
#define REDIS_LABEL_CLUSTER REDIS_GROUP "/cluster"          /* the cluster's name */
#define REDIS_ANNOTATION_SPEC_HASH REDIS_GROUP "/spec-hash" /* on a pod: the hash of its spec */
#define REDIS_ANNOTATION_CONFIG REDIS_GROUP "/config"       /* on a pod: its key in the ConfigMap */
#define REDIS_ANNOTATION_TLS REDIS_GROUP "/tls"             /* on a pod: it has the cluster's certificate */

#define REDIS_CONTAINER "redis"
#define REDIS_SECRET_KEY_PASSWORD "password"

#define REDIS_VERSION_DEFAULT "7.4"
#define REDIS_MEMBERS_MAX 120

/* The options that spec.config may not set, as an extended regular expression. packaging/generate copies it
 * into the CRD, so run that after a change. */
extern const char redis_reserved_options[];

/* A RedisSpec owns all that it points to. */
typedef struct RedisSpec {
    unsigned replicas;
    unsigned replicas_per_shard;

    /* spec.version, else status.version, else the default. NULL if spec.image is given. */
    char *version;
    char *image;
    Json *image_pull_secrets;
    bool valkey;

    char *storage;
    char *storage_class_name; /* NULL for the default class */
    Json *resources;          /* never NULL */
    char *config;             /* lines of redis.conf: mysqlop's defaults, overridden by spec.config */
    PodSettings pod;
} RedisSpec;

/* Takes the whole object, and reads metadata.name, spec, status.version and status.members. The message of
 * -EINVAL starts with the field. */
int redis_spec_parse(Json *object, RedisSpec *ret, Error *error);

void redis_spec_done(RedisSpec *spec);
#define _cleanup_redis_spec_ _cleanup_(redis_spec_done)
