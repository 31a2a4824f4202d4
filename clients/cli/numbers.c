#include "clients/cli/numbers.h"

#include <limits.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

json_t *numbers_split(const char *text, const char *separator, size_t count)
{
	AUTO_FREE char *copy = must_strdup(text);
	AUTO_JSON json_t *list = json_array();
	long long number;

	for (char *rest = copy, *word; (word = strsep(&rest, separator));) {
		if (text_parse_integer(word, INT_MIN, INT_MAX, &number) < 0)
			return NULL;
		json_array_append_new(list, json_integer(number));
	}
	return json_array_size(list) == count ? take_ptr(&list) : NULL;
}
