/* What the commands that take a screenshot share: its options, and where it goes. */
#pragma once

#include "clients/cli/invocation.h"

#define PICTURE_DEFAULT_PATH "screenshot.png"

/* clang-format off */
#define PICTURE_OPTIONS \
	{ "output", 'o', OPTION_TEXT, "FILE", "Default " PICTURE_DEFAULT_PATH "; - for stdout." }, \
	{ "format", 0, OPTION_TEXT, "NAME", "png or jpeg. By default the file's name decides." }, \
	{ "quality", 0, OPTION_INTEGER, "N", "Of a JPEG, from 1 to 100. Default 80." }, \
	{ "region", 0, OPTION_TEXT, "X,Y,W,H", "Only this part of the screen." }, \
	{ "fit", 0, OPTION_TEXT, "WxH", "Shrink it to fit, keeping its aspect." }, \
	{ "enlarge", 0, OPTION_FLAG, NULL, "Enlarge the region to --fit, or the screen's size." }, \
	{ "cursor", 0, OPTION_FLAG, NULL, "Draw the pointer." }, \
	{ "compact", 0, OPTION_FLAG, NULL, "Take longer over a smaller file." }, \
	COMMAND_OPTION_JSON
/* clang-format on */

/* Adds --region, if it was given, to params. Returns 0 or EXIT_USAGE. */
int picture_pass_region(const struct invocation *invocation, json_t *params);

/* Makes params those of screen.shot. Returns 0 or EXIT_USAGE. */
int picture_pass_options(const struct invocation *invocation, json_t *params);

/* Saves the answer's data, and prints the file's name or, with --json, the result. */
int picture_deliver(struct invocation *invocation, const struct client_answer *answer);

/* The same for other data, with a check to make before the call. That gives 0 or EXIT_USAGE. */
int picture_check_path(const struct invocation *invocation, const char *path);
int picture_deliver_to(struct invocation *invocation, const struct client_answer *answer,
		       const char *path);
