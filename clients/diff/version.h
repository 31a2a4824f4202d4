/* A folder of a session, as it is or as it was. Paths are bytes, and start at the folder. */
#pragma once

#include "clients/cli/invocation.h"

struct version {
	struct invocation *invocation; /* Its fault tells of any error. */
	char *root;

	/* Only for the directories above the latest path. */
	json_t *rules;	     /* From an ignore file's path to its text. */
	json_t *directories; /* From "PATH/" to whether that is ignored. */
	size_t rules_size;   /* Of all that have been read. */

	json_t *tracked; /* The paths in .git/index, once a rule has ignored a file. */
};

void version_init(struct version *version, struct invocation *invocation, const char *parent,
		  const char *name);
void version_finish(struct version *version);

/* Fills out, which is empty, with a whole file. */
int version_read(const struct version *version, const char *path, size_t max, struct buffer *out);

/* Returns whether git would ignore a file, or an error. Ask in the order of file.list. */
int version_ignores(struct version *version, const char *path);
