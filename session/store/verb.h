/*
 * What deskbox-store can be asked to do. Each verb is declared once, in a file of its own, and
 * listed in verb.c. One that a user types is also listed in clients/cli/command_store.c.
 */
#pragma once

#include <stdio.h>

#include "common/option.h"
#include "common/peer.h"
#include "session/catalog.h"

/* One run of a verb. */
struct job {
	const struct verb *verb;
	json_t *options; /* As from option_parse. */
	json_t *words;	 /* Those after the verb. */

	/* Set by job_open. */
	int data_fd;
	struct catalog catalog;

	struct fault fault;
};

struct verb {
	const char *name; /* "collect", or two words as a user types them: "image import". */

	/*
	 * It is started by session/storejob.h, and has no help. Any other is a local command, which
	 * needs no manager and also takes --data-dir and --state-dir.
	 */
	bool is_internal;

	/* It may leave layers unused, so they are collected afterwards, also if it fails. */
	bool collects;

	const char *summary;
	const char *usage;		   /* What follows the options: "NAME FILE". */
	const char *details;		   /* Whole lines for the help, or NULL. */
	const char *example;		   /* Whole lines. */
	const struct option_spec *options; /* NULL for none. */
	size_t words_min;
	size_t words_max;

	/* Returns the exit status, or a negative errno with the job's fault filled in. */
	int (*run)(struct job *job);
};

extern const struct verb verb_serve, verb_call, verb_collect;
extern const struct verb verb_image_build, verb_image_import;
extern const struct verb verb_save;
extern const struct verb verb_snapshot_export, verb_snapshot_import;

/* Returns the verb that argv starts with, or NULL. *ret_rest is what follows it. */
const struct verb *verb_find(char *const *argv, char *const **ret_rest);

/* Its own options and the shared ones, ending with { 0 }. The caller frees the array. */
struct option_spec *verb_options(const struct verb *verb);

void verb_print_help(FILE *out, const struct verb *verb);

/* NULL past the last word. */
const char *job_word(const struct job *job, size_t index);

/* Refuses a local command whose user has named another manager, and no directory. */
int job_check_is_meant_here(struct job *job);

/*
 * Finds the data directory and opens its store. `create` makes both if they are missing. Without
 * it, data_fd and the catalog's fd may stay -1. May be repeated.
 */
int job_open(struct job *job, bool create);

/* Removes the unused layers now. A failure is only a warning. */
void job_collect(struct job *job);

/* For an internal verb: answers the calls on STORE_FD_CALLER until that hangs up. */
int job_serve(struct job *job, struct peer_options options);
