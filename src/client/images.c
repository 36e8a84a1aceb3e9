/* SPDX-License-Identifier: Apache-2.0 */
#include "client/images.h"

#include "api/mysql/cluster.h"
#include "api/redis/cluster.h"
#include "client/resource.h"
#include "client/view.h"
#include "lib/base/text.h"

static void add_image(Json *images, const char *image) {
    if (!isempty(image))
        json_append(images, view_string(image));
}

static void add_cluster(Json *images, Json *object) {
    _cleanup_cluster_spec_ ClusterSpec spec = {};

    if (cluster_spec_parse(object, &spec, NULL) >= 0)
        add_image(images, spec.image);
    add_image(images, json_get_string(object, "status", "agentImage"));
}

static void add_redis(Json *images, Json *object) {
    _cleanup_(redis_spec_done) RedisSpec spec = {};

    if (redis_spec_parse(object, &spec, NULL) >= 0)
        add_image(images, spec.image);
}

static void add_application(Json *images, Json *object) {
    Json *pod = json_get(object, "spec", "template", "spec", "template", "spec");

    add_image(images, json_get_string(object, "spec", "image"));
    STRV_FOREACH (key, STRV("initContainers", "containers"))
        JSON_ARRAY_FOREACH (container, json_get(pod, *key))
            add_image(images, json_get_string(container, "image"));
}

Json *images_view_new(Json *object) {
    const ViewKind *kind = view_kind_of(object);
    Json *images = json_new_array();

    if (view_kind_is_cluster(kind))
        add_cluster(images, object);
    else if (streq(kind->controller, "redis"))
        add_redis(images, object);
    else
        add_application(images, object);
    return images;
}
