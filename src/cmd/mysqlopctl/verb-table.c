/* SPDX-License-Identifier: Apache-2.0 */
/* Parsing, --help and completion all follow from this table, and a test holds the manual to it. */

#include "cmd/mysqlopctl/verbs/verbs.h"

/* clang-format off */
#define ALL_NAMESPACES {"all-namespaces", NULL, "Look in every namespace", 'A'}
#define CONTROLLERS(help) {"controllers", "CONTROLLER,...", help}
#define IN_CLUSTER {"in-cluster", NULL, "With a Deployment of two daemons"}
#define IMAGE {"image", "IMAGE", "mysqlop's image, if not " MYSQLOP_IMAGE}
#define ROOT {"root", "DIRECTORY", "Take this for the root of the host's files"}

const Verb verbs[] = {
    {"status", "[RESOURCE]", "Show how things stand (the default)", verb_status, 0, 1,
     OPTIONS(ALL_NAMESPACES, {"watch", NULL, "Keep showing it", 'w'})},
    {"list", "[KIND]", "List clusters, or another kind", verb_list, 0, 1, OPTIONS(ALL_NAMESPACES)},
    {"show", "RESOURCE", "Print every property", verb_show, 1, 1,
     OPTIONS({"property", "PROPERTY", "Print only the value of this one"})},
    {"events", "RESOURCE", "Show what has happened to it and its pods", verb_events, 1, 1},
    {"logs", "RESOURCE|MEMBER", "Show the logs of its pods as one", verb_logs, 1, 1,
     OPTIONS({"follow", NULL, "Keep showing new lines", 'f'},
             {"lines", "N", "So many of each pod, or all; by default 1000"},
             {"since", "TIME", "Only from then on, such as 10m"},
             {"previous", NULL, "Of each container's last run"})},

    {"switchover", "NAME", "Move the primary, losing nothing", verb_switchover, 1, 1,
     OPTIONS({"to", "MEMBER", "The next primary"})},
    {"promote", "MEMBER", "Force a member to be the primary", verb_promote, 1, 1,
     OPTIONS({"accept-data-loss", NULL, "Required: acknowledged writes may be lost"})},
    {"restart", "NAME", "Restart the members in turn, the primary last", verb_restart, 1, 1,
     OPTIONS({"member", "MEMBER", "Only this one"})},
    {"rebuild", "MEMBER", "Erase a replica and clone it afresh", verb_rebuild, 1, 1},
    {"scale", "RESOURCE N", "Set the number of members", verb_scale, 2, 2},
    {"pause", "NAME", "Stop changing a cluster or failing it over", verb_pause, 1, 1},
    {"resume", "NAME", "Undo pause", verb_resume, 1, 1},
    {"stop", "NAME", "Stop every member, and keep the volumes", verb_stop, 1, 1},
    {"start", "NAME", "Undo stop", verb_start, 1, 1},
    {"reconcile", "RESOURCE", "Make the daemon look at it again now", verb_reconcile, 1, 1},

    {"backup", "NAME", "Take a backup now", verb_backup, 1, 1},
    {"backups", "NAME", "Show the backups, and what can be restored", verb_backups, 1, 1},
    {"restore", "NAME", "Make a new cluster from its backups", verb_restore, 1, 1,
     OPTIONS({"as", "NEW", "Required: the new cluster's name"},
             {"time", "TIME", "What was committed by then"},
             {"before-gtid", "GTID", "Up to just before this transaction"},
             {"backup", "BACKUP", "Start from this backup"},
             {"store", "STORE", "The store, where the cluster is gone"},
             {"source-id", "ID", "Which cluster in that store"})},
    {"transactions", "NAME", "Find a transaction in the archive", verb_transactions, 1, 1,
     OPTIONS({"since", "TIME", "From then on; by default 1h"},
             {"until", "TIME", "Up to then"},
             {"grep", "TEXT", "Only those that contain this"})},

    {"install", NULL, "Add mysqlop's kinds and rights to Kubernetes", verb_install, 0, 0,
     OPTIONS(CONTROLLERS("These, or all; by default mysql"), IN_CLUSTER, IMAGE, ROOT,
             {"print-kubeconfig", NULL, "Only print a kubeconfig for a further host"},
             {"server", "URL", "The API server's address for the daemon"})},
    {"uninstall", NULL, "Remove them, unless they are in use", verb_uninstall, 0, 0,
     OPTIONS(CONTROLLERS("Only these"), ROOT)},
    {"manifests", NULL, "Print what install would apply", verb_manifests, 0, 0,
     OPTIONS(CONTROLLERS("These, or all; by default mysql"), IN_CLUSTER, IMAGE)},
    {"images", "[FILE...]", "List the images that the nodes need", verb_images, 0, SIZE_MAX, OPTIONS(IMAGE)},
    {"doctor", NULL, "Check the site, and say how to mend it", verb_doctor, 0, 0,
     OPTIONS(CONTROLLERS("Check these, or all; by default mysql"), IMAGE)},
    {"credentials", "NAME", "Show how to connect, with the password", verb_credentials, 1, 1,
     OPTIONS({"user", "USER", "As this MySQLUser, and not as root"},
             {"key", "KEY", "Only this value, such as password or ca.crt"})},
    {"sql", "NAME [STATEMENT]", "Run SQL on the primary, as root", verb_sql, 1, 2,
     OPTIONS({"database", "DATABASE", "Start in this database"})},
    {"import", "NAME [FILE]", "Load a mysqldump file so that it replicates", verb_import, 1, 2,
     OPTIONS({"database", "DATABASE", "For a dump of one database: its name here"},
             {"partial", NULL, "Take a dump that lacks its last lines"})},

    {"help", "[VERB]", "Show this help, or a verb's", verb_help, 0, 1},
};
/* clang-format on */

const size_t verbs_count = ELEMENTSOF(verbs);
