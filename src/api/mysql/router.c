/* SPDX-License-Identifier: Apache-2.0 */
#include "api/mysql/router.h"

#include "api/field.h"

int router_spec_parse(Json *object, RouterSpec *ret, Error *error) {
    RouterSpec spec = {};

    int r = field_bool(object, "spec.router.enabled", &spec.enabled, error);
    if (r < 0)
        return r;

    r = pod_section_parse(object, "router", &spec.pod, &spec.resources, error);
    if (r < 0)
        return r;

    json_ref(spec.resources);
    *ret = spec;
    return 0;
}

void router_spec_done(RouterSpec *spec) {
    json_unref(spec->resources);
    pod_settings_done(&spec->pod);
    *spec = (RouterSpec){};
}
