/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The names that the runtime puts on objects and Events of every kind. They are stored in users' clusters,
 * so none of them may change. */

#define OPERATOR_DOMAIN "database.example.com"
#define MANAGER_NAME "mysqlop"
#define FIELD_MANAGER "mysqlopd"

#define LABEL_MANAGED_BY "app.kubernetes.io/managed-by" /* its value is MANAGER_NAME */
#define ANNOTATION_FIELDS OPERATOR_DOMAIN "/fields"     /* a child's compare_shape() */
