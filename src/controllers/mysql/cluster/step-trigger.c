/* SPDX-License-Identifier: Apache-2.0 */
#include "controllers/mysql/cluster/step-trigger.h"

#include "lib/base/alloc.h"
#include "lib/runtime/queue.h"

#define PRIORITY_URGENT SD_EVENT_PRIORITY_IMPORTANT
#define PRIORITY_BACKGROUND (SD_EVENT_PRIORITY_NORMAL + 1)

/* An operation's pass goes by the latest step, for example for the permission to erase a member. So a step
 * that is due has to run before any pass. */
static_assert(PRIORITY_BACKGROUND < QUEUE_PRIORITY, "steps run before passes");

struct StepTrigger {
    ResourceHandle *handle;
    void (*on_step)(void *userdata);
    void *userdata;

    sd_event_source *defer;
    sd_event_source *timer;
    usec_t delay; /* the shortest that the current step has asked for */
};

sd_event *step_trigger_event(const StepTrigger *trigger) {
    return kube_client_event(runtime_client(resource_handle_runtime(trigger->handle)));
}

static int on_defer(sd_event_source *source, void *userdata) {
    StepTrigger *trigger = userdata;

    sd_event_source_set_priority(source, PRIORITY_BACKGROUND);
    trigger->on_step(trigger->userdata);
    return 0;
}

StepTrigger *step_trigger_new(ResourceHandle *handle, void (*on_step)(void *userdata), void *userdata) {
    StepTrigger *trigger = new0(StepTrigger, 1);

    *trigger = (StepTrigger){.handle = handle, .on_step = on_step, .userdata = userdata};
    if (sd_event_add_defer(step_trigger_event(trigger), &trigger->defer, on_defer, trigger) < 0)
        alloc_check(NULL);
    sd_event_source_set_priority(trigger->defer, PRIORITY_BACKGROUND);
    return trigger;
}

void step_trigger_free(StepTrigger *trigger) {
    if (!trigger)
        return;

    sd_event_source_disable_unref(trigger->defer);
    sd_event_source_disable_unref(trigger->timer);
    free(trigger);
}

void step_trigger_urgent(StepTrigger *trigger) {
    sd_event_source_set_priority(trigger->defer, PRIORITY_URGENT);
    sd_event_source_set_enabled(trigger->defer, SD_EVENT_ONESHOT);
}

/* It leaves the priority alone, so that an urgent step that is pending stays urgent. */
void step_trigger_background(StepTrigger *trigger) {
    sd_event_source_set_enabled(trigger->defer, SD_EVENT_ONESHOT);
}

void step_trigger_after(StepTrigger *trigger, usec_t delay) {
    trigger->delay = MIN(trigger->delay, delay);
}

void step_trigger_begin(StepTrigger *trigger) {
    trigger->delay = USEC_INFINITY;
}

static int on_timer(sd_event_source *source, usec_t now, void *userdata) {
    StepTrigger *trigger = userdata;

    step_trigger_urgent(trigger);
    resource_handle_enqueue(trigger->handle);
    return 0;
}

void step_trigger_end(StepTrigger *trigger) {
    if (timer_arm(step_trigger_event(trigger), &trigger->timer, trigger->delay, on_timer, trigger) >= 0)
        sd_event_source_set_priority(trigger->timer, PRIORITY_URGENT);
}
