#include "clients/diff/survey.h"

#include <sys/stat.h>

#include "clients/cli/copy.h"
#include "clients/diff/gitpath.h"
#include "common/field.h"
#include "common/filename.h"
#include "common/folder.h"
#include "common/own.h"
#include "common/text.h"

/* Answers of file.changes, each with some 4,000 changes. */
#define PARTS_MAX 250

void survey_init(struct survey *survey, struct invocation *invocation, const char *name)
{
	*survey = (struct survey){ 0 };
	version_init(&survey->versions[SURVEY_BEFORE], invocation, FOLDER_ORIGINALS, name);
	version_init(&survey->versions[SURVEY_NOW], invocation, FOLDER_HOME, name);
}

void survey_finish(struct survey *survey)
{
	for (size_t i = 0; i < SURVEY_SIDES; i++)
		version_finish(&survey->versions[i]);
	free(survey->last_path);
	free(survey->last_link);
}

static enum patch_mode mode_of(const json_t *entry)
{
	const char *type = field_text(entry, "type");

	if (text_equal(type, "file"))
		return field_integer(entry, "mode") & S_IXUSR ? PATCH_EXECUTABLE : PATCH_FILE;
	return text_equal(type, "symlink") ? PATCH_LINK : PATCH_ABSENT;
}

static void replace(char **place, char *text)
{
	free(*place);
	*place = text;
}

/* In order, a path comes only once, and what claims to be below a link comes straight after it. */
static bool is_credible(struct survey *survey, const struct survey_change *change)
{
	const char *path = change->path;

	if (!path || !gitpath_is_inside(path) ||
	    (survey->last_path && gitpath_compare(survey->last_path, path) >= 0) ||
	    (survey->last_link && text_after(path, survey->last_link) &&
	     change->modes[SURVEY_NOW] != PATCH_ABSENT))
		return false;

	replace(&survey->last_path, must_strdup(path));
	if (change->modes[SURVEY_NOW] == PATCH_LINK)
		replace(&survey->last_link, must_format("%s/", path));
	return true;
}

/* A file that was there is judged by the rules that were, so a new rule hides no change to it. */
static int is_left_out(struct survey *survey, const struct survey_change *change)
{
	const enum patch_mode *modes = change->modes;
	enum survey_side side = modes[SURVEY_BEFORE] != PATCH_ABSENT ? SURVEY_BEFORE : SURVEY_NOW;
	bool is_link = modes[SURVEY_BEFORE] == PATCH_LINK || modes[SURVEY_NOW] == PATCH_LINK;

	if (modes[side] == PATCH_ABSENT || gitpath_is_reserved(change->path, is_link))
		return true;
	return version_ignores(&survey->versions[side], change->path);
}

static int take_item(struct survey *survey, const json_t *item)
{
	const struct version *version = &survey->versions[SURVEY_NOW];
	const json_t *before = json_object_get(item, "before");
	const json_t *now = json_object_get(item, "now");
	AUTO_FREE char *path = filename_unescape(field_text(item, "path") ?: "");
	AUTO_FREE char *prefix = must_format("%s/", version->root);
	const struct survey_change change = {
		.path = text_after(path, prefix),
		.modes = { mode_of(before), mode_of(now) },
		.targets = { field_text(before, "target"), field_text(now, "target") },
	};

	if (text_equal(path, version->root))
		return 0;
	if (!is_credible(survey, &change))
		return fault_set(&version->invocation->fault, FAULT_INVALID_PATH,
				 "The session reports a change that cannot be one of %s: %.1000s",
				 version->root, path);

	int r = is_left_out(survey, &change);
	return r < 0 ? r : r > 0 ? 0 : survey->on_change(survey, &change);
}

int survey_run(struct survey *survey)
{
	const struct version *version = &survey->versions[SURVEY_NOW];
	AUTO_JSON json_t *params = copy_params(version->root);

	json_object_set_new(params, "details", json_true());
	for (int part = 0; part < PARTS_MAX; part++) {
		AUTO_ANSWER struct client_answer answer = { 0 };

		int r = invocation_call(version->invocation, "file.changes", json_copy(params),
					&answer);
		const json_t *items = json_object_get(answer.result, "changes");

		for (size_t i = 0; i < json_array_size(items) && r == 0; i++) {
			const json_t *item = json_array_get(items, i);

			r = take_item(survey, item);
			json_object_set(params, "after", json_object_get(item, "path"));
		}
		survey->has_skipped |= field_integer(answer.result, "skipped") > 0;
		if (r < 0 || !field_is_true(answer.result, "truncated"))
			return r;
	}
	return fault_set(&version->invocation->fault, FAULT_TOO_LARGE,
			 "%s has more changes than %d answers hold: remove what was built there.",
			 version->root, PARTS_MAX);
}
