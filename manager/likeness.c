#include "manager/likeness.h"

#include <string.h>

#include "common/field.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"

enum bond {
	BOND_ALWAYS,
	BOND_SCREEN, /* Where there is one. */
	BOND_SETUP,  /* Where a script has seen it, and what that left running keeps it. */
	BOND_NONE,   /* It holds only until the claim. */
};

/* A new parameter of session.create either is listed here, or is applied by a claim. */
static const struct {
	const char *name;
	enum bond bond;
} fields[] = {
	{ "kind", BOND_ALWAYS },   { "width", BOND_SCREEN },	{ "height", BOND_SCREEN },
	{ "locale", BOND_ALWAYS }, { "timezone", BOND_ALWAYS }, { "setup", BOND_ALWAYS },
	{ "env", BOND_SETUP },	   { "pids", BOND_SETUP },	{ "setup_timeout_s", BOND_NONE },
	{ "ttl_s", BOND_NONE },	   { "memory_mb", BOND_NONE },	{ "disk_mb", BOND_NONE },
	{ "cpus", BOND_NONE },	   { "image", BOND_ALWAYS },	{ "snapshot", BOND_ALWAYS },
	{ "gpu", BOND_ALWAYS },	   { "shares", BOND_ALWAYS },
};

/* Returns a new array with the names in order, each once. */
static json_t *sort_names(const json_t *names)
{
	json_t *sorted = json_array();
	json_t *name;
	size_t i;

	json_array_foreach(names, i, name) {
		size_t at = 0;

		while (at < json_array_size(sorted) &&
		       strcmp(json_string_value(json_array_get(sorted, at)),
			      json_string_value(name)) < 0)
			at++;
		if (!json_equal(json_array_get(sorted, at), name))
			json_array_insert(sorted, at, name);
	}
	return sorted;
}

json_t *likeness_new(const json_t *params)
{
	json_t *like = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (field_exists(params, fields[i].name))
			json_object_set(like, fields[i].name,
					json_object_get(params, fields[i].name));
	if (!field_exists(like, "setup") || json_object_size(json_object_get(like, "env")) == 0)
		json_object_del(like, "env");
	if (!field_is_true(like, "gpu"))
		json_object_del(like, "gpu");
	if (json_array_size(json_object_get(like, "shares")) > 0)
		json_object_set_new(like, "shares", sort_names(json_object_get(like, "shares")));
	else
		json_object_del(like, "shares");
	return like;
}

/* The size of a disk that is not in memory, which a claim can neither add nor change; or 0. */
static json_int_t volume_mb(const json_t *params)
{
	json_int_t disk_mb = field_integer(params, "disk_mb");

	return MEMORY_FOR_FILES_MB(disk_mb) > field_integer(params, "memory_mb") ? disk_mb : 0;
}

static bool binds(enum bond bond, const json_t *like)
{
	return bond == BOND_ALWAYS || (bond == BOND_SETUP && field_exists(like, "setup")) ||
	       (bond == BOND_SCREEN && !text_equal(field_text(like, "kind"), "shell"));
}

bool likeness_fits(const json_t *like, const json_t *params)
{
	AUTO_JSON json_t *wanted = likeness_new(params);

	/* A script is promised the placeholders, and there were none when it ran. */
	if (field_exists(like, "setup") && json_array_size(json_object_get(params, "secrets")) > 0)
		return false;
	if (volume_mb(like) != volume_mb(params))
		return false;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const json_t *ours = json_object_get(like, fields[i].name);
		const json_t *theirs = json_object_get(wanted, fields[i].name);

		if (binds(fields[i].bond, like) && ours != theirs && !json_equal(ours, theirs))
			return false;
	}
	return true;
}
