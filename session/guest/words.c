#include "session/guest/words.h"

#include <stdbool.h>
#include <string.h>

#include "common/own.h"

static bool is_word(const json_t *value)
{
	return json_is_string(value) &&
	       strlen(json_string_value(value)) == json_string_length(value);
}

int words_check(const json_t *value, const char *what, struct fault *fault)
{
	bool valid = !value || json_is_array(value) || is_word(value);

	for (size_t i = 0; i < json_array_size(value); i++)
		valid = valid && is_word(json_array_get(value, i));
	if (!valid)
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "\"%s\" must be text with no NUL character in it.", what);
	return 0;
}

int words_check_path(const json_t *value, struct fault *fault)
{
	const char *path = json_is_string(value) ? json_string_value(value) : "";

	if (path[0] != '/')
		return fault_set(fault, FAULT_INVALID_PATH,
				 "The path \"%.1000s\" is not absolute: start it with \"/\".",
				 path);
	if (!is_word(value))
		return fault_set(fault, FAULT_INVALID_PATH,
				 "The path has a NUL character after \"%.1000s\".", path);
	return 0;
}

char **words_list(const json_t *array)
{
	char **list = must_alloc((json_array_size(array) + 1) * sizeof(*list));

	for (size_t i = 0; i < json_array_size(array); i++)
		list[i] = (char *)json_string_value(json_array_get(array, i));
	return list;
}
