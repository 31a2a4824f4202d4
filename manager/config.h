/* The flags of `deskbox serve`. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/fault.h"
#include "manager/public_url.h"

/* Everything that it points to belongs to `values`. */
struct config {
	json_t *values;

	const char *listen;
	const char *state_dir;
	const char *data_dir; /* NULL for the default. */
	const char *image;    /* NULL to let the launcher choose. */
	const char *tls_cert; /* NULL for none, and then so is the next. */
	const char *tls_key;
	const char *token_group;    /* NULL for none. */
	const char *node;	    /* NULL outside a fleet. */
	const char *cgroup;	    /* NULL for our own. */
	const char *upstream_proxy; /* NULL for none. It may hold a password. */
	struct public_url public_url;
	size_t max_sessions;
	size_t pool;
	size_t client_memory_mb;
	double drain_timeout_s; /* 0 for none. */
	bool logs_json;		/* Set even if another flag is bad. */
	bool allow_gpu;
	bool keep_sessions;
	bool help;
	bool print_api;

	/* Arrays of strings. */
	json_t *shares;
	json_t *map_hosts;
	json_t *allow_private;
	json_t *allow_origins;
	json_t *upstream_ca; /* The certificates in that file, as roots_read gives them. */
};

/* argv does not include the program's name. Call config_finish whether or not it succeeds. */
int config_parse(struct config *config, char *const *argv, struct fault *fault);
void config_finish(struct config *config);

/* Whether argv asks to serve, and names no --cgroup. Unlike config_parse it changes nothing. */
bool config_serves_in_own_cgroup(char *const *argv);

void config_print_help(FILE *out);
