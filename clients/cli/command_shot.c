#include <fcntl.h>

#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "common/text.h"

#define DEFAULT_PATH "screenshot.png"

static const struct option_spec options[] = {
	{ "output", 'o', OPTION_TEXT, "FILE", "Default " DEFAULT_PATH "; - for standard output." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

static int save(const char *path, const struct buffer *picture, struct fault *fault)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);

	if (fd >= 0 && isatty(fd))
		return fault_set(fault, FAULT_INVALID_PATH, "%s is a terminal; name a file.", path);

	int r = fd < 0 ? -errno : file_write_all(fd, picture->data, picture->size);
	return r < 0 ? fault_errno(fault, r, "Cannot write %s", path) : 0;
}

static int run(struct invocation *invocation)
{
	const char *given = field_text(invocation->options, "output");
	const char *path = given ? given : DEFAULT_PATH;
	bool to_output = text_equal(path, "-");
	bool as_json = field_is_true(invocation->options, "json");
	AUTO_ANSWER struct client_answer answer = { 0 };

	if (to_output && isatty(STDOUT_FILENO))
		return invocation_refuse("Standard output is a terminal; redirect it, or give "
					 "-o FILE.");
	if (to_output && as_json)
		return invocation_refuse("--json needs standard output, so give -o FILE.");

	int r = invocation_call(invocation, "screen.shot", NULL, &answer);
	if (r < 0)
		return r;
	if (to_output)
		return output_bytes(STDOUT_FILENO, &answer.data, &invocation->fault);

	r = save(path, &answer.data, &invocation->fault);
	if (r < 0)
		return r;
	if (!as_json)
		return output_line(path, &invocation->fault);
	json_object_set_new(answer.result, "path", json_string(path));
	return output_json(answer.result, &invocation->fault);
}

const struct command command_shot = {
	.name = "shot",
	.summary = "Save a screenshot as a PNG, and print the file's name.",
	.usage = "[ID]",
	.example = "deskbox shot -o page.png\n",
	.options = options,
	.takes_session = true,
	.run = run,
};
