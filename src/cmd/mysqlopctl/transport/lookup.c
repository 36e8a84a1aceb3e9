/* SPDX-License-Identifier: Apache-2.0 */
#include "cmd/mysqlopctl/transport/lookup.h"

#include <ctype.h>

#include "api/kind.h"
#include "api/names.h"
#include "client/change.h"
#include "cmd/mysqlopctl/exit-status.h"
#include "cmd/mysqlopctl/suggest.h"
#include "cmd/mysqlopctl/transport/open.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* The characters of a name of any kind. Unlike a cluster's name, such a name may have dots. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."

int kind_parse(const char *word, const ApiKind **ret, Error *error) {
    _cleanup_strv_ char **words = NULL;
    Suggestion suggestion = {.typed = word};

    *ret = api_kind_find(word);
    if (*ret)
        return 0;

    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT) {
        strv_append(&words, kind->word);
        suggestion_offer(&suggestion, kind->word);
        suggestion_offer(&suggestion, kind->resource.plural);
    }
    if (suggestion.best)
        return error_set(error, -EUSAGE, "there is no kind \"%s\"; did you mean %s?", word, suggestion.best);

    _cleanup_free_ char *all = strv_join(words, ", ");
    return error_set(error, -EUSAGE, "there is no kind \"%s\"; there are %s", word, all);
}

int reference_parse(const char *text, Reference *ret, Error *error) {
    const char *slash = strchr(text, '/');
    Reference reference = {.name = slash ? slash + 1 : text};

    if (!isalnum((unsigned char) *text) || !isalnum((unsigned char) *reference.name) ||
        reference.name[strspn(reference.name, NAME_CHARACTERS)])
        return error_set(error, -EUSAGE, "\"%s\" is not the name of a cluster or another resource", text);

    if (slash) {
        _cleanup_free_ char *word = xstrndup(text, (size_t) (slash - text));

        int r = kind_parse(word, &reference.kind, error);
        if (r < 0)
            return r;
    }
    *ret = reference;
    return 0;
}

/* Returns -ENOENT, with a message that suggests another namespace or a similar name if there is one. */
static int not_found(Transport *transport, Reference reference, Error *error) {
    const ApiKind *kind = reference.kind ?: api_kind_cluster();
    _cleanup_json_ Json *lists = json_new_array(), *everywhere = NULL;
    Suggestion suggestion = {.typed = reference.name};
    _cleanup_free_ char *hint = NULL;

    ARRAY_FOREACH (other, api_kinds, API_KIND_COUNT) {
        Json *views = NULL;

        if (other == kind || (!reference.kind && !other->runs_once))
            (void) transport_list(transport, other, transport->namespace, &views, NULL);
        json_append(lists, views);
        JSON_ARRAY_FOREACH (view, views)
            suggestion_offer(&suggestion, json_get_string(view, "name"));
    }

    (void) transport_list(transport, kind, NULL, &everywhere, NULL);
    Json *elsewhere = json_find(everywhere, "name", reference.name);
    if (elsewhere)
        hint = xasprintf("; did you mean -n %s?", json_get_string(elsewhere, "namespace"));
    else if (suggestion.best)
        hint = xasprintf("; did you mean %s?", suggestion.best);

    return error_set(error, -ENOENT, "there is no %s %s in namespace %s%s",
                     api_kind_is_cluster(kind) ? "cluster" : kind->resource.kind, reference.name,
                     transport->namespace, strempty(hint));
}

/* A kind that is not installed or may not be read is skipped. Its error is returned only if no kind could be
 * searched at all. */
int reference_resolve(Transport *transport, Reference reference, Json **ret, Error *error) {
    _cleanup_error_ Error first = {};
    int first_result = 0;
    bool searched = false;

    ARRAY_FOREACH (kind, api_kinds, API_KIND_COUNT) {
        if ((reference.kind && kind != reference.kind) ||
            (api_kind_is_cluster(kind) && !cluster_name_is_valid(reference.name)))
            continue;

        int r = transport_get(transport, kind, reference.name, ret, error);
        if (r != -ENOENT && !kind_is_unavailable(r))
            return r;

        searched |= r == -ENOENT;
        if (r != -ENOENT && first_result == 0)
            first_result = error_set(&first, r, "%s", error_message(error, r));
    }

    if (!searched && first_result < 0)
        return error_set(error, first_result, "%s", first.message);
    return not_found(transport, reference, error);
}

typedef int (*Opener)(const Options *options, Transport **ret, Error *error);

static int open_reference(const Options *options, Opener open_transport, Reference reference,
                          Transport **ret_transport, Json **ret_view, Error *error) {
    _cleanup_transport_ Transport *transport = NULL;

    if (reference.kind == api_kind_cluster() && !cluster_name_is_valid(reference.name))
        return error_set(error, -EUSAGE, "\"%s\" is not the name of a cluster", reference.name);

    int r = open_transport(options, &transport, error);
    if (r < 0)
        return r;

    r = reference_resolve(transport, reference, ret_view, error);
    if (r < 0)
        return r;

    *ret_transport = TAKE_PTR(transport);
    return 0;
}

int lookup_resource(const Options *options, const char *text, Transport **ret_transport, Json **ret_view,
                    Error *error) {
    Reference reference;

    int r = reference_parse(text, &reference, error);
    if (r < 0)
        return r;

    return open_reference(options, transport_open, reference, ret_transport, ret_view, error);
}

int lookup_cluster(const Options *options, const char *name, Transport **ret_transport, Json **ret_cluster,
                   Error *error) {
    return open_reference(options, transport_open, (Reference){api_kind_cluster(), name}, ret_transport,
                          ret_cluster, error);
}

int lookup_cluster_by_api(const Options *options, const char *name, Transport **ret_transport,
                          Json **ret_cluster, Error *error) {
    return open_reference(options, transport_open_api, (Reference){api_kind_cluster(), name}, ret_transport,
                          ret_cluster, error);
}

int lookup_member(const Options *options, const char *member, Transport **ret_transport, Json **ret_cluster,
                  Error *error) {
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_free_ char *name = NULL;

    if (member_name_parse(member, &name, NULL) < 0)
        return error_set(error, -EUSAGE, "\"%s\" is not the name of a member, such as my-db-1", member);

    int r = lookup_cluster(options, name, &transport, &cluster, error);
    if (r < 0)
        return r;

    r = change_check_member(cluster, member, error);
    if (r < 0)
        return r;

    *ret_transport = TAKE_PTR(transport);
    *ret_cluster = TAKE_PTR(cluster);
    return 0;
}

int lookup_server(const Options *options, const char *name, Transport **ret_transport, char **ret_member,
                  Error *error) {
    _cleanup_transport_ Transport *transport = NULL;
    _cleanup_json_ Json *cluster = NULL;
    _cleanup_free_ char *owner = NULL;
    const char *member = name;

    if (member_name_parse(name, &owner, NULL) < 0 && !cluster_name_is_valid(name))
        return error_set(error, -EUSAGE, "\"%s\" is not the name of a cluster or a member", name);

    int r = transport_open_api(options, &transport, error);
    if (r < 0)
        return r;

    r = reference_resolve(transport, (Reference){api_kind_cluster(), name}, &cluster, error);
    if (r >= 0) {
        member = json_get_string(cluster, "primary");
        if (isempty(member) || json_get_bool(cluster, "stopped"))
            return error_set(error, -EHOSTDOWN, "%s has no primary now; \"%s status %s\" says why", name,
                             program_name(), name);
    } else if (r == -ENOENT && owner &&
               transport_get(transport, api_kind_cluster(), owner, &cluster, NULL) >= 0)
        r = change_check_member(cluster, name, error);
    if (r < 0)
        return r;

    *ret_transport = TAKE_PTR(transport);
    *ret_member = xstrdup(member);
    return 0;
}
