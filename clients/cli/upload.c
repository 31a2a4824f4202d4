#include "clients/cli/upload.h"

#include <fcntl.h>
#include <string.h>

#include "clients/cli/copy.h"
#include "common/field.h"
#include "common/folder.h"
#include "common/own.h"
#include "common/script.h"
#include "common/text.h"

static struct copy copy;
static struct buffer setup; /* The script that waits for the folders. */

static const json_t *directories(const struct invocation *invocation)
{
	return json_object_get(invocation->options, "copy");
}

bool upload_is_wanted(const struct invocation *invocation)
{
	return json_array_size(directories(invocation)) > 0;
}

/* The name as it was typed, or for "." the directory's own. The caller frees it. */
static char *name_folder(const char *directory)
{
	AUTO_FREE char *typed = copy_last_name(directory);
	AUTO_FREE char *real = typed[0] ? NULL : realpath(directory, NULL);

	return real ? copy_last_name(real) : take_ptr(&typed);
}

static int check_one(const char *directory, json_t *taken)
{
	AUTO_FREE char *name = name_folder(directory);

	AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return invocation_refuse("--copy takes a directory, and cannot read %s: %s.",
					 directory, strerror(errno));
	if (!name[0] || text_equal(name, FOLDER_ORIGINALS_NAME))
		return invocation_refuse("--copy cannot put %s in " FOLDER_HOME
					 " under its own name: give a link to it.",
					 directory);
	if (json_object_get(taken, name))
		return invocation_refuse("Two folders would be " FOLDER_HOME
					 "/%s: give --copy a link that has another name.",
					 name);
	json_object_set_new_nocheck(taken, name, json_true());
	return 0;
}

int upload_check(const struct invocation *invocation)
{
	AUTO_JSON json_t *taken = json_object();
	const json_t *word;
	size_t i;

	json_array_foreach(json_object_get(invocation->options, "share"), i, word)
		json_object_set_new(taken, json_string_value(word), json_true());
	json_array_foreach(directories(invocation), i, word)
		if (check_one(json_string_value(word), taken) != 0)
			return EXIT_USAGE;
	return 0;
}

int upload_hold_setup(const struct invocation *invocation, json_t *params)
{
	const json_t *text = json_object_get(params, "setup");

	if (!text || !upload_is_wanted(invocation))
		return 0;
	if (json_string_length(text) > SCRIPT_SIZE_MAX ||
	    strlen(json_string_value(text)) < json_string_length(text) ||
	    script_clean(json_string_value(text), &setup) < 0)
		return invocation_refuse(
			"--setup takes a script of at most %zu bytes, with no NUL.",
			SCRIPT_SIZE_MAX);
	json_object_del(params, "setup");
	return 0;
}

static int upload_one(struct invocation *invocation, const char *directory, struct fault *fault)
{
	AUTO_FREE char *name = name_folder(directory);
	AUTO_FREE char *remote = copy_join(FOLDER_HOME, name);
	AUTO_FREE char *contents = copy_join(directory, ".");
	struct fault cause = { FAULT_INTERNAL, "It was interrupted." };

	copy = (struct copy){ .invocation = invocation, .stop_cause = &cause };
	progress_init(&copy.progress);
	copy_in(&copy, contents, remote);
	progress_finish(&copy.progress);
	if (!copy.must_stop) {
		const struct client_request request = { .session = invocation->session,
							.method = "file.baseline",
							.params = copy_params(remote) };

		if (client_call(&invocation->client, &request, NULL, &cause) == 0)
			return 0;
	}
	return fault_set(fault, cause.kind, "Cannot copy %s. %s%s", directory, cause.message,
			 cause.kind == FAULT_NO_SPACE ? " A copy needs twice its size of --disk."
						      : "");
}

/* Takes params. Returns the result of exec.run, or NULL. Unlike client_call, it can be cancelled.
 */
static json_t *run_command(struct invocation *invocation, json_t *params,
			   const struct buffer *input, struct fault *fault)
{
	const struct client_request request = { .session = invocation->session,
						.method = "exec.run",
						.params = params,
						.data = input->data,
						.size = input->size };
	AUTO_ANSWER struct client_answer answer = { 0 };

	if (client_call_until(&invocation->client, &request, &copy.must_stop, &answer, fault) ==
	    -ECANCELED)
		fault_format(fault, FAULT_INTERNAL, "The setup script was interrupted.");
	return take_ptr(&answer.result);
}

static int run_setup(struct invocation *invocation, struct fault *fault)
{
	AUTO_JSON json_t *ran = run_command(
		invocation, script_run_params(&setup, SCRIPT_TIMEOUT_DEFAULT_S), &setup, fault);
	if (!ran || field_integer(ran, "exit_code") == 0)
		return ran ? 0 : -EINVAL;

	AUTO_JSON json_t *quoted =
		run_command(invocation, script_quote_params(), &(struct buffer){ 0 }, fault);
	const char *output = field_text(quoted, "stdout") ?: "";
	script_explain(fault, ran, output, strlen(output));
	return -EINVAL;
}

int upload_run(struct invocation *invocation, struct fault *fault)
{
	const json_t *word;
	size_t i;

	json_array_foreach(directories(invocation), i, word)
		if (upload_one(invocation, json_string_value(word), fault) < 0)
			return -EINVAL;
	return setup.size > 0 ? run_setup(invocation, fault) : 0;
}

void upload_cancel(void)
{
	copy.must_stop = true;
}
