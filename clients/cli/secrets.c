#include "clients/cli/secrets.h"

#include <fcntl.h>
#include <string.h>

#include "clients/cli/invocation.h"
#include "common/field.h"
#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"

#define FILE_MAX (64 * KIB)

/* Ends text at the first separator, and returns what followed it, or NULL. */
static char *split(char *text, char separator)
{
	char *found = strchr(text, separator);

	if (found)
		*found++ = '\0';
	return found;
}

/* NAME@HOST[,HEADER]. Returns an entry with no value yet, or NULL. */
static json_t *parse_binding(char *text)
{
	char *host = split(text, '@');
	const char *header = host ? split(host, ',') : NULL;

	if (!host || !text[0] || !host[0])
		return NULL;
	return json_pack("{ss ss ss*}", "name", text, "host", host, "header", header);
}

static int add(json_t *params, json_t *entry, const void *value, size_t size)
{
	if (json_object_set_new(entry, "value", json_stringn(value, size)) < 0)
		return invocation_refuse("The value of %s is not UTF-8 text.",
					 field_text(entry, "name"));
	if (!field_exists(params, "secrets"))
		json_object_set_new(params, "secrets", json_array());
	json_array_append(json_object_get(params, "secrets"), entry);
	return 0;
}

/* No complaint quotes the argument, in case the value was typed there after all. */
static int add_from_environment(const char *argument, json_t *params)
{
	AUTO_FREE char *text = must_strdup(argument);
	AUTO_JSON json_t *entry = split(text, '=') ? NULL : parse_binding(text);

	if (!entry)
		return invocation_refuse(
			"--secret takes NAME@HOST, and reads the value from $NAME: "
			"a value is never an argument.");

	const char *value = getenv(field_text(entry, "name"));
	if (!value || !value[0])
		return invocation_refuse("The variable that --secret names for %s is not set: "
					 "export it, or use --secret-file.",
					 field_text(entry, "host"));
	return add(params, entry, value, strlen(value));
}

static int add_from_file(const char *argument, json_t *params)
{
	AUTO_FREE char *text = must_strdup(argument);
	const char *path = split(text, '=');
	AUTO_JSON json_t *entry = path ? parse_binding(text) : NULL;
	AUTO_BUFFER struct buffer value = { 0 };

	if (!entry)
		return invocation_refuse("--secret-file takes NAME@HOST=FILE.");

	int r = file_read(AT_FDCWD, text_equal(path, "-") ? "/dev/stdin" : path, FILE_MAX, &value);
	if (r < 0)
		return invocation_refuse("Cannot read the file of the secret %s: %s.",
					 field_text(entry, "name"), strerror(-r));

	for (const char *end = "\n\r"; *end && value.size > 0; end++)
		if (value.data[value.size - 1] == (uint8_t)*end)
			value.size--;
	return add(params, entry, value.data, value.size);
}

int secrets_pass(const json_t *options, json_t *params)
{
	const json_t *argument;
	int status = 0;
	size_t i;

	json_array_foreach(json_object_get(options, "secret"), i, argument)
		status = status ?: add_from_environment(json_string_value(argument), params);
	json_array_foreach(json_object_get(options, "secret-file"), i, argument)
		status = status ?: add_from_file(json_string_value(argument), params);
	return status;
}
