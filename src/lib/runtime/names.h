/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The names that the runtime puts on objects and Events, whatever their kind. All of them are released. */

#define OPERATOR_DOMAIN "database.example.com"
#define MANAGER_NAME "mysqlop"
#define FIELD_MANAGER "mysqlopd"

#define LABEL_MANAGED_BY "app.kubernetes.io/managed-by" /* MANAGER_NAME */
#define ANNOTATION_FIELDS OPERATOR_DOMAIN "/fields"     /* on a child: a digest of which fields we set */
