/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* Keeps deployment tools from deleting what outlives its resource.
 *
 * Claims, Secrets and the like have no owner reference, so that they survive the resource. A tool that finds
 * its objects by label, as Argo CD can by app.kubernetes.io/instance, then takes them for objects that have
 * left its manifests, and deletes them. The labels are documented and stay, so each such object gets the
 * annotations of child_retention_annotations() instead.
 *
 * The runtime gives them to every child that is planned with .outlives. The calls here cover the rest: claims
 * that a StatefulSet makes, and objects that exist already and are not applied again. */

#include "lib/runtime/plan.h"

/* Patches the annotations onto the resource's claims, and onto the Secrets that were made for it and have no
 * owner. The label is the controller's. Call it last in every decision, also for a resource that is paused,
 * invalid or being deleted: it skips objects that the plan writes or removes already. */
void retained_plan(const Observation *seen, const char *label, Plan *plan);

/* The same for one object. */
void retained_plan_object(const Kind *kind, Json *object, Plan *plan);

/* Adds the annotations to the claim templates of the wanted StatefulSet, so that new claims have them from
 * the start. Claim templates are immutable, so nothing is added if the live StatefulSet lacks the
 * annotations. The live StatefulSet may be NULL. */
void retained_mark_claim_templates(Json *wanted, Json *live);
