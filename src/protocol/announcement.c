/* SPDX-License-Identifier: Apache-2.0 */
#include "protocol/announcement.h"

#include "topology/field.h"

static const Field announcement_fields[] = {
    FIELD("epoch", FIELD_NUMBER, Announcement, epoch),
    FIELD("cluster", FIELD_ID, Announcement, cluster),
    FIELD("state", FIELD_ENUM, Announcement, state, record_state_names),
    FIELD("election", FIELD_ENUM, Announcement, election, election_names),
    FIELD("member", FIELD_MEMBER, Announcement, member),
    FIELD("uuid", FIELD_ID, Announcement, uuid),
    FIELD("takesWriters", FIELD_BOOL, Announcement, takes_writers),
    FIELD("takesReaders", FIELD_BOOL, Announcement, takes_readers),
    FIELD("sourceSilent", FIELD_BOOL, Announcement, source_silent),
    FIELD("addresses", FIELD_TEXTS, Announcement, addresses),
    {},
};

void announcement_done(Announcement *announcement) {
    json_unref(announcement->addresses);
    *announcement = (Announcement){};
}

static int announcement_read(Json *json, Announcement *announcement, Error *error) {
    int r = format_check(json, ANNOUNCEMENT_VERSION, error);
    if (r < 0)
        return r;

    r = fields_from_json(announcement_fields, json, announcement, error);
    if (r < 0)
        return r;
    if (announcement->member == MEMBER_NONE)
        return error_set(error, -EBADMSG, "'member' is missing");
    if (announcement->epoch > 0 && !announcement->cluster[0])
        return error_set(error, -EBADMSG, "'cluster' is missing");

    return instance_from_json(json_get(json, "primary"), &announcement->primary, error);
}

int announcement_from_json(Json *json, Announcement *ret, Error *error) {
    _cleanup_announcement_ Announcement announcement = {};

    int r = announcement_read(json, &announcement, error);
    if (r < 0)
        return error_wrap(error, r, "cannot read the announcement");

    announcement_done(ret);
    *ret = TAKE_STRUCT(announcement);
    return 0;
}

Json *announcement_to_json(const Announcement *announcement) {
    Json *json = fields_to_json(announcement_fields, announcement);

    json_set(json, "version", json_int(ANNOUNCEMENT_VERSION));
    json_set(json, "primary", announcement->epoch > 0 ? instance_to_json(&announcement->primary) : NULL);
    return json;
}
