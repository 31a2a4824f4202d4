#include "session/guest/listing.h"

#include "common/field.h"
#include "common/limits.h"

/* The manager takes 1 MiB of JSON from the guest. */
#define LISTING_BYTES_MAX (1000 * KIB)

struct listing listing_start(json_t *result, const char *name, const json_t *params)
{
	json_t *items = json_array();

	json_object_set_new(result, name, items);
	json_object_set_new(result, "truncated", json_false());
	return (struct listing){ result, items, .limit = (size_t)field_integer(params, "limit") };
}

bool listing_add(struct listing *listing, json_t *item)
{
	listing->bytes += json_dumpb(item, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) + 1;
	if (json_array_size(listing->items) < listing->limit &&
	    listing->bytes <= LISTING_BYTES_MAX && json_array_append(listing->items, item) == 0) {
		json_decref(item);
		return true;
	}
	json_decref(item);
	json_object_set_new(listing->result, "truncated", json_true());
	return false;
}
