/* The members of a JSON object. One that is missing, or of another type, reads as NULL, 0 or false.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

static inline bool field_exists(const json_t *object, const char *name)
{
	return json_object_get(object, name) != NULL;
}

static inline const char *field_text(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

static inline json_int_t field_integer(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

static inline double field_number(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
}

static inline bool field_is_true(const json_t *object, const char *name)
{
	return json_is_true(json_object_get(object, name));
}
