/* Perl-compatible regular expressions, over text that need not be valid UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/fault.h"

enum pattern_option {
	PATTERN_LITERAL = 1 << 0,
	PATTERN_IGNORE_CASE = 1 << 1,
	PATTERN_PREFIXES = 1 << 2, /* Makes pattern_may_continue fast. */
};

struct pattern;

#define AUTO_PATTERN __attribute__((cleanup(pattern_free)))

/* ^ and $ match at every line. Returns NULL with a fault that calls the pattern `what`. */
struct pattern *pattern_new(const char *source, unsigned int options, const char *what,
			    struct fault *fault);
void pattern_free(struct pattern **pattern);

/* Returns 1 and where the first match starts, 0 for none, or -E2BIG if it backtracks too much. */
int pattern_find(struct pattern *pattern, const void *text, size_t size, size_t *ret_start);

/* False only if nothing that starts with text can match. */
bool pattern_may_continue(struct pattern *pattern, const char *text);
