/* Text that a page chose, cut to size. */
#pragma once

#include <jansson.h>

/* In bytes. */
#define EXCERPT_URL_MAX 8192
#define EXCERPT_TITLE_MAX 1024
#define EXCERPT_WORD_MAX 128

/*
 * A JSON string of at most max bytes, which the caller owns. One that was cut ends in an ellipsis,
 * and NUL becomes a space.
 */
json_t *excerpt_new(const char *text, size_t size, size_t max);

/* The same of an object's member. It is empty unless that is a string. */
json_t *excerpt_of(const json_t *object, const char *name, size_t max);
