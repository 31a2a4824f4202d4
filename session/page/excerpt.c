#include "session/page/excerpt.h"

#include <string.h>

#include "common/own.h"
#include "common/text.h"

#define ELLIPSIS "\u2026"

json_t *excerpt_new(const char *text, size_t size, size_t max)
{
	size_t kept = size <= max ? size : max - strlen(ELLIPSIS);

	while (kept > 0 && kept < size && (text[kept] & 0xc0) == 0x80)
		kept--;

	AUTO_FREE char *copy = must_alloc(kept + sizeof(ELLIPSIS));
	for (size_t i = 0; i < kept; i++)
		copy[i] = (char)(text[i] ?: ' ');
	if (kept < size)
		memcpy(copy + kept, ELLIPSIS, sizeof(ELLIPSIS));
	return text_to_json(copy, strlen(copy));
}

json_t *excerpt_of(const json_t *object, const char *name, size_t max)
{
	const json_t *member = json_object_get(object, name);

	return excerpt_new(json_string_value(member) ?: "", json_string_length(member), max);
}
