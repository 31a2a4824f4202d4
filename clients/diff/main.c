/*
 * `deskbox diff`, which is apart from the other commands so that they need not load libgit2.
 *
 * It believes nothing that the session says. The patch is written here, around names that survey.c
 * has checked, so a session chooses what is in the folder's files and no more.
 */
#include <git2.h>
#include <string.h>

#include "clients/cli/copy.h"
#include "clients/cli/output.h"
#include "clients/diff/gitpath.h"
#include "clients/diff/survey.h"
#include "common/field.h"
#include "common/filename.h"
#include "common/folder.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

#define FILE_MAX (256 * MIB)

/* git takes no larger one. */
#define PATCH_MAX (1023 * MIB)

static int list_change(struct survey *survey, const struct survey_change *change)
{
	const struct version *version = &survey->versions[SURVEY_NOW];
	const char *word = change->modes[SURVEY_BEFORE] == PATCH_ABSENT ? "added"
			   : change->modes[SURVEY_NOW] == PATCH_ABSENT	? "deleted"
									: "modified";
	AUTO_FREE char *line = must_format("%-8s  %s/%s", word, version->root, change->path);

	return output_line(line, &version->invocation->fault);
}

static int fetch_side(const struct survey *survey, const struct survey_change *change,
		      enum survey_side which, struct patch_side *side)
{
	const struct version *version = &survey->versions[which];
	AUTO_FREE char *target = filename_unescape(change->targets[which] ?: "");

	side->mode = change->modes[which];
	if (side->mode == PATCH_FILE || side->mode == PATCH_EXECUTABLE)
		return version_read(version, change->path, FILE_MAX, &side->contents);
	if (side->mode == PATCH_LINK && buffer_append_text(&side->contents, target) < 0)
		return fault_errno(&version->invocation->fault, -ENOMEM, "Cannot make the patch");
	return 0;
}

static int patch_change(struct survey *survey, const struct survey_change *change)
{
	struct fault *fault = &survey->versions[SURVEY_NOW].invocation->fault;
	struct buffer *patch = survey->context;
	struct patch_side before = { 0 }, now = { 0 };

	int r = fetch_side(survey, change, SURVEY_BEFORE, &before)
			?: fetch_side(survey, change, SURVEY_NOW, &now);
	if (r == 0 && (r = patch_append(patch, change->path, &before, &now)) < 0)
		fault_errno(fault, r, "Cannot make the patch");
	buffer_finish(&before.contents);
	buffer_finish(&now.contents);
	if (r == 0 && patch->size > PATCH_MAX)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "The patch is larger than the %zu MiB that git takes.",
				 PATCH_MAX / MIB);
	return r;
}

/* Keeps the lines and the tabs. */
static int print_escaped(const struct buffer *patch, struct fault *fault)
{
	AUTO_BUFFER struct buffer shown = { 0 };
	size_t start = 0;

	for (size_t i = 0; i < patch->size; i++) {
		if (patch->data[i] != '\n' && patch->data[i] != '\t')
			continue;
		if (text_append_escaped(&shown, patch->data + start, i - start) < 0 ||
		    buffer_append(&shown, patch->data + i, 1) < 0)
			return fault_errno(fault, -ENOMEM, "Cannot write the output");
		start = i + 1;
	}
	return output_bytes(STDOUT_FILENO, &shown, fault);
}

/* Whole or not at all, since `git apply` would gladly take a part. */
static int print_patch(struct survey *survey, struct fault *fault)
{
	AUTO_BUFFER struct buffer patch = { 0 };

	if (git_libgit2_init() < 0)
		return fault_set(fault, FAULT_INTERNAL, "Cannot start libgit2.");
	survey->on_change = patch_change;
	survey->context = &patch;

	int r = survey_run(survey);
	survey->context = NULL;
	git_libgit2_shutdown();
	if (r < 0)
		return r;
	return isatty(STDOUT_FILENO) ? print_escaped(&patch, fault)
				     : output_bytes(STDOUT_FILENO, &patch, fault);
}

/* name is as the API has it. */
static int show_folder(struct invocation *invocation, const char *name)
{
	AUTO_FREE char *bytes = filename_unescape(name);
	AUTO_SURVEY struct survey survey;

	survey_init(&survey, invocation, bytes);
	survey.on_change = list_change;

	int r = field_is_true(invocation->options, "patch")
			? print_patch(&survey, &invocation->fault)
			: survey_run(&survey);
	if (r < 0 || !survey.has_skipped)
		return r;
	log_line("Some changes may be missing: agent cannot read all of " FOLDER_HOME "/%s.",
		 bytes);
	return EXIT_FAILURE;
}

/* Fills names with the session's folders, or with the one whose path is `wanted`. */
static int find_folders(struct invocation *invocation, const char *wanted, json_t *names)
{
	AUTO_ANSWER struct client_answer answer = { 0 };
	const json_t *entry;
	size_t i;

	int r = invocation_call(invocation, "file.list", copy_params(FOLDER_ORIGINALS), &answer);
	if (r < 0 && invocation->fault.kind != FAULT_FILE_NOT_FOUND)
		return r;

	json_array_foreach(json_object_get(answer.result, "entries"), i, entry) {
		const char *name = field_text(entry, "name") ?: "";
		AUTO_FREE char *path = copy_join(FOLDER_HOME, name);
		const char *rest = wanted ? text_after(wanted, path) : "";

		if (gitpath_is_inside(name) && !strchr(name, '/') && rest &&
		    !rest[strspn(rest, "/")])
			json_array_append_new(names, json_string(name));
	}
	if (json_array_size(names) > 0)
		return 0;
	return fault_set(
		&invocation->fault, FAULT_NOT_FOUND,
		"The session has no folder%s%s from --share or --copy, such as " FOLDER_HOME
		"/NAME. `deskbox changes` lists its other files.",
		wanted ? " " : "", wanted ?: "");
}

static int run(struct invocation *invocation)
{
	AUTO_JSON json_t *names = json_array();
	int status = EXIT_SUCCESS;

	int r = find_folders(invocation, invocation_word(invocation, 0), names);
	if (r < 0)
		return r;
	if (json_array_size(names) > 1 && field_is_true(invocation->options, "patch"))
		return invocation_refuse("A patch is for one folder: name it, such as " FOLDER_HOME
					 "/%s.",
					 json_string_value(json_array_get(names, 0)));

	for (size_t i = 0; i < json_array_size(names) && status >= 0; i++)
		status = show_folder(invocation, json_string_value(json_array_get(names, i)))
				 ?: status;
	return status;
}

int main(int argc, char **argv)
{
	const struct command command = {
		.name = command_diff.name,
		.summary = command_diff.summary,
		.usage = "[ID] [" FOLDER_HOME "/NAME]",
		.details = "It leaves out .git, and what .gitignore ignores.\n",
		.example = "deskbox create --kind shell --copy .\n"
			   "deskbox diff --patch | git apply\n",
		.options =
			(const struct option_spec[]){
				{ "patch", 'p', OPTION_FLAG, NULL,
				  "Print a patch for `git apply`." },
				{ 0 },
			},
		.takes_session = true,
		.takes_path = true,
		.takes_paths = true,
		.words_max = 1,
		.run = run,
	};

	return argc > 0 ? invocation_run(&command, argv + 1) : EXIT_USAGE;
}
