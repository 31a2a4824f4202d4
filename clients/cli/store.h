/* Calling the store's methods: through the manager, or on this machine's data directory. */
#pragma once

#include "clients/cli/invocation.h"

#define STORE_PROGRAM "libexec/deskbox-store"

#define STORE_OPTION                                                                       \
	{                                                                                  \
		"data-dir", 0, OPTION_TEXT, "DIR", "Use the store in this data directory." \
	}

/*
 * Asks the manager if there is one and --data-dir was not given, and otherwise the store. Takes
 * params, and the caller owns *ret. Returns EXIT_FAILURE if the store has logged why it failed.
 */
int store_call(struct invocation *invocation, const char *method, json_t *params, json_t **ret);

/* The same for a method that no manager has. */
int store_call_locally(struct invocation *invocation, const char *method, json_t *params,
		       json_t **ret);
