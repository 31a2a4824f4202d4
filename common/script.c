#include "common/script.h"

#include <string.h>
#include <sys/param.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

#define DIRECTORY "/tmp/.deskbox"
#define SCRIPT DIRECTORY "/setup"
#define LOG DIRECTORY "/setup.log"

#define SHELL "\"$(command -v bash || echo /bin/sh)\""

#define QUOTE_SIZE "1500"
#define QUOTE_TIMEOUT_S 10

/* As an editor on Windows saves it, a script has a byte order mark and a CR on every line. */
int script_clean(const char *text, struct buffer *out)
{
	text = text_after(text, "\xef\xbb\xbf") ?: text;

	const char *first_end = strchrnul(text, '\n');
	bool has_crs = *first_end && first_end > text && first_end[-1] == '\r';

	for (const char *cr; has_crs && (cr = strstr(text, "\r\n")); text = cr + 1)
		if (buffer_append(out, text, (size_t)(cr - text)) < 0)
			return -ENOMEM;
	return buffer_append_text(out, text) ?: buffer_terminate(out);
}

static json_t *command_params(const char *command, double timeout_s)
{
	return json_pack("{s[sss] ss sf si sb}", "argv", "/bin/sh", "-c", command, "user", "agent",
			 "timeout_s", timeout_s, "max_output", FAULT_MESSAGE_SIZE, "merge", true);
}

/*
 * Its output goes to a file, so that what it leaves running can go on writing, and so that the end
 * of it is there to quote, however much came before.
 */
json_t *script_run_params(const struct buffer *script, double timeout_s)
{
	AUTO_FREE char *command =
		must_format("mkdir -p " DIRECTORY " && exec >" LOG " 2>&1 && cat >" SCRIPT
			    " && chmod +x " SCRIPT " && exec %s " SCRIPT " </dev/null",
			    text_after((const char *)script->data, "#!") ? "" : SHELL " -e");

	return command_params(command, timeout_s);
}

json_t *script_quote_params(void)
{
	return command_params("tail -c " QUOTE_SIZE " " LOG " | tr -d '\\000'", QUOTE_TIMEOUT_S);
}

void script_explain(struct fault *fault, const json_t *result, const char *output, size_t size)
{
	AUTO_FREE char *outcome =
		field_is_true(result, "timed_out")
			? must_strdup("was still running after \"setup_timeout_s\"")
			: must_format("failed with exit code %lld",
				      field_integer(result, "exit_code"));

	size = MIN(size, FAULT_MESSAGE_SIZE);
	while (size > 0 && output[size - 1] == '\n')
		size--;
	if (size == 0)
		fault_format(fault, FAULT_SETUP_FAILED, "The setup script %s, with no output.",
			     outcome);
	else
		fault_format(fault, FAULT_SETUP_FAILED,
			     "The setup script %s, and its output ends: %.*s", outcome, (int)size,
			     output);
}
