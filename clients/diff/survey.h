/* The changes of one folder that git would care about, out of those that its session reports. */
#pragma once

#include "clients/diff/patch.h"
#include "clients/diff/version.h"

enum survey_side {
	SURVEY_BEFORE,
	SURVEY_NOW,
	SURVEY_SIDES,
};

struct survey_change {
	const char *path; /* From the folder, and fit for a patch. */
	enum patch_mode modes[SURVEY_SIDES];
	const char *targets[SURVEY_SIDES]; /* Of links, as the API has them. */
};

struct survey {
	struct version versions[SURVEY_SIDES];
	int (*on_change)(struct survey *survey, const struct survey_change *change);
	void *context;

	bool has_skipped; /* The session could not look everywhere. */
	char *last_path;
	char *last_link; /* With a slash at its end. */
};

#define AUTO_SURVEY __attribute__((cleanup(survey_finish)))

void survey_init(struct survey *survey, struct invocation *invocation, const char *name);
void survey_finish(struct survey *survey);

/* Calls on_change for each file and link, until that fails. */
int survey_run(struct survey *survey);
