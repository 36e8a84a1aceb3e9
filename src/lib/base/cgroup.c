/* SPDX-License-Identifier: Apache-2.0 */
#include "lib/base/cgroup.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define FILE_SIZE_MAX 4096

/* cgroup v1 shows "no memory limit" as a number close to 2^63. */
#define MEMORY_UNLIMITED (UINT64_C(1) << 62)

/* Returns NULL if the file cannot be read. */
static char **read_words(const char *root, const char *name) {
    _cleanup_free_ char *path = xasprintf("%s/%s", root, name), *text = NULL;

    if (file_read(path, FILE_SIZE_MAX, &text, NULL) < 0)
        return NULL;
    return strv_split(text, " \n");
}

/* Returns 0 if the word is missing or is not a number, such as "max" or "-1". */
static uint64_t number_at(char *const *words, size_t index) {
    uint64_t number;

    if (index >= strv_length(words) || text_to_u64(words[index], &number) < 0)
        return 0;
    return number;
}

static uint64_t read_number(const char *root, const char *name, size_t index) {
    _cleanup_strv_ char **words = read_words(root, name);

    return number_at(words, index);
}

uint64_t cgroup_memory_limit(const char *root) {
    uint64_t limit =
        read_number(root, "memory.max", 0) ?: read_number(root, "memory/memory.limit_in_bytes", 0);

    return limit < MEMORY_UNLIMITED ? limit : 0;
}

uint64_t cgroup_cpu_limit(const char *root) {
    uint64_t quota = read_number(root, "cpu.max", 0) ?: read_number(root, "cpu/cpu.cfs_quota_us", 0);
    uint64_t period = read_number(root, "cpu.max", 1) ?: read_number(root, "cpu/cpu.cfs_period_us", 0);

    return period > 0 ? (quota + period - 1) / period : 0;
}

uint64_t cgroup_oom_kills(const char *root) {
    _cleanup_strv_ char **words =
        read_words(root, "memory.events") ?: read_words(root, "memory/memory.oom_control");

    for (size_t i = 0; words && words[i]; i++)
        if (streq(words[i], "oom_kill"))
            return number_at(words, i + 1);
    return 0;
}
