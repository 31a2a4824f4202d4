/* JSON strings on their way to exec and open, which take no NUL. */
#pragma once

#include <jansson.h>

#include "common/fault.h"

/* Accepts NULL, a string with no NUL, or an array of those. `what` names it in the fault. */
int words_check(const json_t *value, const char *what, struct fault *fault);

/* The same for a path, which also has to be absolute. */
int words_check_path(const json_t *value, struct fault *fault);

/* A checked array as a list that ends with NULL. It borrows the strings. The caller frees it. */
char **words_list(const json_t *array);
