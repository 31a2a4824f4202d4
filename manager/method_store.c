#include "common/store.h"
#include "manager/store.h"

/* clang-format off */
#define ENTRY_RESULTS \
	{ "name", PARAM_TEXT, "As `session.create` takes it.", .required = true }, \
	{ "error", PARAM_TEXT, .doc = "Why it cannot be read. Then it has only `name` besides." }, \
	{ "created", PARAM_NUMBER, .doc = "Seconds since the epoch." }
/* clang-format on */

static const struct param image_results[] = {
	ENTRY_RESULTS,
	{ "size", PARAM_INTEGER, .doc = "Of its files, in bytes." },
	{ "digest", PARAM_TEXT, .doc = "Names its content." },
	{ 0 },
};

static const struct param snapshot_results[] = {
	ENTRY_RESULTS,
	{ "size", PARAM_INTEGER, .doc = "Of the files that it saved, in bytes." },
	{ "image", PARAM_TEXT, "What it was taken on, or null for the host's `/usr`.",
	  .may_be_null = true },
	{ "depth", PARAM_INTEGER, .doc = "1, and one more for each snapshot beneath it." },
	{ "warning", PARAM_TEXT, .doc = "Only if its [base has changed](snapshots.md#the-base)." },
	{ 0 },
};

static const struct param image_list_results[] = {
	{ "images", PARAM_LIST, "In the order of their names.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = image_results) },
	{ 0 },
};

static const struct param snapshot_list_results[] = {
	{ "snapshots", PARAM_LIST, "In the order of their names.", .required = true,
	  .inner = PARAM_OF(.type = PARAM_OBJECT, .inner = snapshot_results) },
	{ 0 },
};

static const struct param delete_params[] = {
	{ "name", PARAM_TEXT, "The snapshot's.", .required = true, .min = 1,
	  .max = STORE_NAME_MAX },
	{ 0 },
};

const struct method methods_store[] = {
	{
		.name = "image.list",
		.doc = "Describe the images in [the store](store.md).",
		.results = image_list_results,
		.run = store_forward,
	},
	{
		.name = "snapshot.list",
		.doc = "Describe the snapshots in [the store](store.md).",
		.results = snapshot_list_results,
		.run = store_forward,
	},
	{
		.name = "snapshot.delete",
		.doc = "Remove a snapshot's name. Its files stay while a session or another "
		       "snapshot needs them.",
		.params = delete_params,
		.run = store_forward,
	},
	{ 0 },
};
