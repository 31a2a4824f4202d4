/* Files of egress rules: one a line, with comments from a #, as any editor saves them. */
#pragma once

#include "clients/cli/invocation.h"

/*
 * Appends the rules in data to the array `rules`, and maps each to "NAME, line N" in the object
 * `places`. It takes UTF-8, UTF-16 and UTF-32, and any line ends. Whether a line is a good rule is
 * for the proxy to say.
 */
int rulefile_parse(const char *name, const void *data, size_t size, json_t *rules, json_t *places,
		   struct fault *fault);

/*
 * Does that for each file that an option names, onto the list params[key]. "-" is standard input.
 * Returns 0 or EXIT_USAGE.
 */
int rulefile_pass(const struct invocation *invocation, const char *option, json_t *params,
		  const char *key, json_t *places);

/* If fault is about one of those rules, puts the file and the line in front of its message. */
void rulefile_locate(json_t *places, struct fault *fault);
