/* The directory that holds a manager's recordings. No manager has to be running. */
#pragma once

#include "clients/cli/invocation.h"

/* For the options of each command that opens a shelf. */
#define SHELF_OPTION                                                                            \
	{                                                                                       \
		"data-dir", 0, OPTION_TEXT, "DIR", "Use the recordings in this data directory." \
	}

struct shelf {
	char *path;
	int fd;	     /* -1 if nothing has been recorded yet. */
	json_t *ids; /* Of its recordings. */
};

#define SHELF_EMPTY ((struct shelf){ .fd = -1 })
#define AUTO_SHELF __attribute__((cleanup(shelf_finish)))

/* Finds it by --data-dir, or by the state directory. shelf is SHELF_EMPTY. */
int shelf_open(struct shelf *shelf, struct invocation *invocation);
void shelf_finish(struct shelf *shelf);

/* Finds the one recording that prefix matches. NULL matches them all. ret is borrowed. */
int shelf_choose(const struct shelf *shelf, const char *prefix, const char **ret,
		 struct fault *fault);

int shelf_remove(const struct shelf *shelf, const char *id, struct fault *fault);
