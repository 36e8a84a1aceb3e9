/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/common/mirror.h"

#include <ctype.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

const char *mirror_image(const char *name) {
    if (!strchr(name, ':') || strpbrk(name, "/@"))
        return name;

    _cleanup_free_ char *variable = xasprintf("RELATED_IMAGE_%s", name);
    for (char *c = variable; *c; c++)
        *c = (char) (isalnum((unsigned char) *c) ? toupper((unsigned char) *c) : '_');

    const char *mirrored = getenv(variable);
    return isempty(mirrored) ? name : mirrored;
}
