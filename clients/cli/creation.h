/* Making a session from the options that `create`, `run` and `mcp` share. */
#pragma once

#include "clients/cli/invocation.h"

/* Each command adds "kind", with its own default. */
/* clang-format off */
#define CREATION_OPTIONS \
	{ "url", 0, OPTION_TEXT, "URL", "The page that the browser opens." }, \
	{ "image", 0, OPTION_TEXT, "NAME", "An image in place of the host's /usr." }, \
	{ "snapshot", 0, OPTION_TEXT, "NAME", "A snapshot to start from." }, \
	{ "size", 0, OPTION_TEXT, "WxH", "The screen, in pixels." }, \
	{ "locale", 0, OPTION_TEXT, "TAG", "Its language and region, such as de-DE." }, \
	{ "timezone", 0, OPTION_TEXT, "ZONE", "Its time zone, such as Europe/Berlin." }, \
	{ "allow", 0, OPTION_LIST, "RULE", "A host that it may reach. Repeatable." }, \
	{ "allow-file", 0, OPTION_LIST, "FILE", "Such rules, one a line. Repeatable." }, \
	{ "ask", 0, OPTION_FLAG, NULL, "Hold other hosts for `deskbox answer`." }, \
	{ "deny", 0, OPTION_LIST, "RULE", "A host that it may never reach. Repeatable." }, \
	{ "upstream-proxy", 0, OPTION_TEXT, "URL", "Default $DESKBOX_UPSTREAM_PROXY, or the manager's." }, \
	{ "secret", 0, OPTION_LIST, "NAME@HOST[,HEADER]", "Send $NAME to that host, unseen inside." }, \
	{ "secret-file", 0, OPTION_LIST, "NAME@HOST=FILE", "The same, from a file. Both repeat." }, \
	{ "share", 0, OPTION_LIST, "NAME", "A folder of the manager's, in /mnt. Repeatable." }, \
	{ "copy", 0, OPTION_LIST, "DIR", "Upload a directory into /mnt. Repeatable." }, \
	{ "setup", 0, OPTION_TEXT, "FILE", "A script to run first; - for standard input." }, \
	{ "env", 'e', OPTION_LIST, "NAME=VALUE", "A variable for its commands. Repeatable." }, \
	{ "label", 'l', OPTION_LIST, "NAME=VALUE", "A label to find it by. Repeatable." }, \
	{ "record", 0, OPTION_FLAG, NULL, "Record it, for `deskbox replay`." }, \
	{ "record-limit", 0, OPTION_INTEGER, "MB", "Where the recording stops. Default 256." }, \
	{ "ttl", 0, OPTION_INTEGER, "SECONDS", "How long it lives." }, \
	{ "idle", 0, OPTION_INTEGER, "SECONDS", "End it once nobody has used it for this long." }, \
	{ "memory", 0, OPTION_INTEGER, "MB", "Its limit of memory." }, \
	{ "disk", 0, OPTION_INTEGER, "MB", "Its limit of files." }, \
	{ "gpu", 0, OPTION_FLAG, NULL, "Give it the host's GPUs." }, \
	{ "cpus", 0, OPTION_NUMBER, "N", "Its limit of processors, such as 0.5." }, \
	{ "pids", 0, OPTION_INTEGER, "N", "Its limit of processes and threads." }
/* clang-format on */

/* Adds those options to params, all but --allow-file. Returns 0 or EXIT_USAGE. */
int creation_fill_params(const struct invocation *invocation, json_t *params);

/* The same with --allow-file, and --setup waits for --copy. places is for rulefile_locate. */
int creation_gather(const struct invocation *invocation, json_t *params, json_t *places);

/* Takes out of params, and returns, a "url" that has to wait for --copy. Otherwise NULL. */
json_t *creation_hold_url(const struct invocation *invocation, json_t *params);

/*
 * Adds those options to params, and creates the session, which becomes the invocation's. Returns 0,
 * EXIT_USAGE or an error.
 */
int creation_call(struct invocation *invocation, json_t *params, struct client_answer *ret);
