/* The list in a result: as long as the caller's `limit` and the size of an answer allow. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct listing {
	json_t *result;
	json_t *items;
	size_t limit;
	size_t bytes;
};

/* Gives result an empty list of that name, and `truncated`. The listing borrows result. */
struct listing listing_start(json_t *result, const char *name, const json_t *params);

/* Takes item. If there is no room for it, sets `truncated` and returns false. */
bool listing_add(struct listing *listing, json_t *item);
