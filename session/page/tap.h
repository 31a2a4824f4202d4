/*
 * Listens to the console of a page or a frame. A page can log faster than we read, and would hold
 * up every answer behind that. So a tap has a CDP session of its own, and gives it up for a while.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct tap;

/* Takes the fields of an entry of browser.console. */
typedef void tap_fn(json_t *fields, void *context);

/* While the browser is ready. Its owner frees it once the target has gone. */
struct tap *tap_new(const char *target_id, tap_fn *on_entry, void *context);
void tap_free(struct tap *tap);

/* Wants every event of the browser. Returns whether it was for this tap. */
bool tap_on_event(struct tap *tap, const char *session, const char *method, const json_t *params);
