#include "manager/secrets.h"

#include <ctype.h>
#include <string.h>

#include "common/field.h"
#include "common/limits.h"
#include "common/own.h"
#include "manager/access.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define PLACEHOLDER_BYTES 16

static const struct param members[] = {
	{ "name", PARAM_TEXT, "The variable that holds its placeholder.", .required = true,
	  .min = 1, .max = 128 },
	{ "value", PARAM_TEXT, "It is never shown again.", .required = true, .min = 1,
	  .max = 8 * KIB },
	{ "host", PARAM_TEXT, "One exact name, with `:PORT` if that is not 443.", .required = true,
	  .min = 1, .max = 1024 },
	{ "header", PARAM_TEXT, "The only header that gets it.", .fallback = "\"Authorization\"",
	  .min = 1, .max = 128 },
	{ 0 },
};

const struct param secrets_entry = { .type = PARAM_OBJECT, .inner = members };

/* A bad name is not quoted: it may be the value, put in the wrong place. */
static int check_name(const json_t *params, const char *name, size_t index, struct fault *fault)
{
	if (isdigit((unsigned char)name[0]) || name[strspn(name, NAME_CHARACTERS)])
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"secrets[%zu].name\" must be a variable's name, such as "
				 "\"API_TOKEN\": letters, digits and _, with no digit first.",
				 index);
	if (field_exists(json_object_get(params, "env"), name))
		return fault_set(
			fault, FAULT_INVALID_PARAMS,
			"%s is both a secret and in \"env\": take it out of \"env\", which "
			"the session can read.",
			name);
	return 0;
}

/* Safe in a URL and in a shell, so that no program changes it on its way to the header. */
static json_t *placeholder_new(void)
{
	char random[2 * PLACEHOLDER_BYTES + 1];

	access_random_hex(PLACEHOLDER_BYTES, random);
	return json_sprintf("deskbox_%s", random);
}

int secrets_prepare(json_t *params, struct fault *fault)
{
	AUTO_JSON json_t *made = json_object();
	json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(params, "secrets"), i, entry) {
		const char *name = field_text(entry, "name");

		if (check_name(params, name, i, fault) < 0)
			return -EINVAL;
		if (!field_exists(made, name))
			json_object_set_new(made, name, placeholder_new());
		json_object_set(entry, "placeholder", json_object_get(made, name));
	}
	return 0;
}

json_t *secrets_placeholders(const json_t *params)
{
	json_t *placeholders = json_object();
	const json_t *entry;
	size_t i;

	json_array_foreach(json_object_get(params, "secrets"), i, entry)
		json_object_set(placeholders, field_text(entry, "name"),
				json_object_get(entry, "placeholder"));
	return placeholders;
}
