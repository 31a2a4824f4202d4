/* Points, sizes and regions, as they are typed: 640,400 or 1280x720. */
#pragma once

#include <jansson.h>

/* An array of the numbers in text, which the caller owns, or NULL unless there are `count`. */
json_t *numbers_split(const char *text, const char *separator, size_t count);
