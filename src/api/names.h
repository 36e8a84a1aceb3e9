/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The names that users and their tools see in Kubernetes: kinds, labels, annotations, conditions and the
 * children of a MySQLCluster. They are public, so add to them and never change one. Returned strings belong
 * to the caller. */

#include "lib/base/macro.h"
#include "lib/runtime/names.h"

#define API_GROUP OPERATOR_DOMAIN
#define API_VERSION "v1"
#define API_GROUP_VERSION API_GROUP "/" API_VERSION

#define KIND_CLUSTER "MySQLCluster"
#define KIND_OPERATION "MySQLOperation"
#define KIND_BACKUP "MySQLBackup"

#define FINALIZER API_GROUP "/finalizer"

/* spec.pod.labels may set none of these, nor any other key of our group. */
#define LABEL_APP "app"                             /* the cluster's name */
#define LABEL_NAME "app.kubernetes.io/name"         /* LABEL_NAME_MYSQL or LABEL_NAME_ROUTER */
#define LABEL_INSTANCE "app.kubernetes.io/instance" /* the cluster's name */
#define LABEL_CLUSTER API_GROUP "/cluster"          /* the cluster's name */
#define LABEL_READABLE API_GROUP "/readable"        /* "true" on the pods behind <name>-ro */
#define LABEL_POD_NAME "statefulset.kubernetes.io/pod-name"

/* On the Jobs and pods for backups: what they do, such as "archive". They lack LABEL_APP, which only members
 * have. */
#define LABEL_TASK API_GROUP "/task"
#define LABEL_BACKUP API_GROUP "/backup"       /* on the Job of a manual MySQLBackup: its name */
#define LABEL_OPERATION API_GROUP "/operation" /* on the Job of a MySQLOperation: its name */

/* The values of LABEL_TASK, which are also the verbs of mysqlop-backup. */
#define TASK_ARCHIVE "archive"
#define TASK_SNAPSHOT "snapshot"
#define TASK_RESTORE "restore"
#define TASK_SEED "seed"
#define TASK_DRILL "drill"
#define TASK_EXPORT "export"
#define TASK_CHECK_STORE "survey"
#define TASK_DELETE "delete"
#define TASK_INSPECT "inspect"

#define LABEL_NAME_MYSQL "mysql"
#define LABEL_NAME_ROUTER "mysqlop-router" /* routers lack LABEL_APP too */

#define ANNOTATION_PAUSED API_GROUP "/paused"             /* on a cluster: any value but "false" pauses it */
#define ANNOTATION_REQUESTED_BY API_GROUP "/requested-by" /* on an operation: who asked over D-Bus */
#define ANNOTATION_EPOCH API_GROUP "/epoch"               /* on the primary's Service: the record's epoch */
#define ANNOTATION_SETTINGS API_GROUP "/settings"         /* on a pod: its mysqld's options */
#define ANNOTATION_SPEC_HASH API_GROUP "/spec-hash" /* on a pod: the hash of the spec it was made from */

#define ANNOTATION_JOB API_GROUP "/job"             /* on a scheduled backup: its Job's UID */
#define ANNOTATION_RESTORE API_GROUP "/restore"     /* on a claim: the restore that it was made for */
#define ANNOTATION_SEED API_GROUP "/seed"           /* the same for a seed */
#define ANNOTATION_SOURCE_ID API_GROUP "/source-id" /* on a store's claim: the source ID it was made for */
/* On a cluster: the source ID of an earlier cluster of the same name. Start empty, although its backups
 * exist. */
#define ANNOTATION_START_AFRESH API_GROUP "/start-afresh"
#define ANNOTATION_STORE API_GROUP "/store" /* on the archiver's pod: the location of its store */

/* On a member's claim: SOURCE_ID/RECORD_ID/CLAIM_UID, which names the folder in the store that its data is
 * backed up to. */
#define ANNOTATION_BACKUP_SOURCE API_GROUP "/backup-source"
/* On a cluster: the source ID of an earlier cluster of the same name. Carry out spec.restore, although that
 * cluster has newer backups. */
#define ANNOTATION_RESTORE_DESPITE API_GROUP "/restore-despite"
/* On the Secret <name>-internal: the MySQL version that the members run, written as in spec.version. */
#define ANNOTATION_VERSION API_GROUP "/version"

#define CONDITION_READY "Ready"
#define CONDITION_HEALTHY "Healthy"
#define CONDITION_FAILOVER_READY "FailoverReady"
#define CONDITION_FOLLOWING "Following" /* only a standby has it */
#define CONDITION_BACKED_UP "BackedUp"
#define CONDITION_SUCCEEDED "Succeeded" /* of an operation or a backup */

/* status.members[].role, which is absent for a member that has none yet. */
#define MEMBER_ROLE_PRIMARY "Primary"
#define MEMBER_ROLE_REPLICA "Replica"

#define LEASE_NAME "mysqlopd"
#define LEASE_NAMESPACE_DEFAULT "mysqlop-system"

#define CONTAINER_MYSQL "mysql"
#define CONTAINER_AGENT "agent"
#define CONTAINER_BACKUP "backup"
#define CONTAINER_ROUTER "router"
#define CLAIM_TEMPLATE "data"
#define SECRET_KEY_ROOT_PASSWORD "root-password"

/* Leaves room for every suffix that mysqlop and Kubernetes add, within the 63 characters of a DNS label. */
#define CLUSTER_NAME_MAX 45

typedef enum Child {
    CHILD_STATEFUL_SET,      /* <name> */
    CHILD_SERVICE_PRIMARY,   /* <name> */
    CHILD_SERVICE_READ,      /* <name>-ro */
    CHILD_SERVICE_HEADLESS,  /* <name>-headless */
    CHILD_SECRET,            /* <name>-secret */
    CHILD_SECRET_INTERNAL,   /* <name>-internal */
    CHILD_DISRUPTION_BUDGET, /* <name> */
    CHILD_BACKUP_SCHEDULE,   /* <name>-backup */
    CHILD_DRILL_SCHEDULE,    /* <name>-drill */
    CHILD_BACKUP_CLAIM,      /* <name>-backups */
    CHILD_ARCHIVER,          /* <name>-archiver, a Deployment and a Service */
    CHILD_ROUTER,            /* <name>-router, a DaemonSet */
} Child;

char *child_name(const char *cluster, Child child);

/* <name>-<ordinal>, which is also the pod's name, and data-<name>-<ordinal>. */
char *member_name(const char *cluster, unsigned ordinal);
char *member_claim_name(const char *cluster, unsigned ordinal);

/* The reverse of member_name(). Either output may be NULL. -EINVAL for what cannot be a member's name. */
int member_name_parse(const char *member, char **ret_cluster, unsigned *ret_ordinal);

/* A name that passes either check is safe in a URL and in a host name. */
bool cluster_name_is_valid(const char *name);
bool namespace_name_is_valid(const char *name);

/* Whether mysqlop or Kubernetes sets this label on a pod, so that spec.pod.labels may not. */
bool label_is_reserved(const char *key);
