/* SPDX-License-Identifier: Apache-2.0 */
#pragma once

/* The list with which an import ends. The report is the JSON object that -o json prints, and the sentences
 * for people are made from that. */

#include "cmd/mysqlopctl/import/convert.h"

/* Adds what the conversion has changed to a report that finish.h has begun. */
void report_add_changes(Json *report, const Import *import);

/* Prints the sentences, on standard error. */
void report_print_notes(Json *report);
