#include "manager/setup.h"

#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

#define DIRECTORY "/tmp/.deskbox"
#define SCRIPT DIRECTORY "/setup"
#define LOG DIRECTORY "/setup.log"

#define SHELL "\"$(command -v bash || echo /bin/sh)\""

#define QUOTE_SIZE "1500"
#define QUOTE_TIMEOUT_S 10

struct setup {
	struct session *session;
	void (*on_done)(void *context, const struct fault *fault);
	void *context;
	char *outcome;
};

static void finish(struct setup *setup, const struct fault *fault)
{
	setup->on_done(setup->context, fault);
	free(setup->outcome);
	free(setup);
}

static void run_command(struct setup *setup, const char *command, const struct buffer *input,
			double timeout_s, peer_answer_fn *on_answer)
{
	const struct peer_request request = {
		.method = "exec.run",
		.params = json_pack("{s[sss] ss sf si sb}", "argv", "/bin/sh", "-c", command,
				    "user", "agent", "timeout_s", timeout_s, "max_output",
				    FAULT_MESSAGE_SIZE, "merge", true),
		.data = input->data,
		.size = input->size,
		.on_answer = on_answer,
		.context = setup,
		.timeout_ms = (uint64_t)(timeout_s * 1000) + WORKER_TIMEOUT_MS,
	};
	struct fault fault;

	if (session_ask(setup->session, WORKER_GUEST, &request, &fault) < 0)
		finish(setup, &fault);
}

static void on_quoted(struct peer_answer *answer, void *context)
{
	struct setup *setup = context;
	size_t size = answer->size < FAULT_MESSAGE_SIZE ? answer->size : FAULT_MESSAGE_SIZE;
	struct fault fault;

	while (size > 0 && answer->data[size - 1] == '\n')
		size--;
	if (size == 0)
		fault_format(&fault, FAULT_SETUP_FAILED, "The setup script %s, with no output.",
			     setup->outcome);
	else
		fault_format(&fault, FAULT_SETUP_FAILED,
			     "The setup script %s, and its output ends: %.*s", setup->outcome,
			     (int)size, (const char *)answer->data);
	finish(setup, &fault);
}

static void on_ran(struct peer_answer *answer, void *context)
{
	struct setup *setup = context;
	json_int_t exit_code = field_integer(answer->result, "exit_code");

	if (answer->fault || exit_code == 0) {
		finish(setup, answer->fault);
		return;
	}
	setup->outcome = field_is_true(answer->result, "timed_out")
				 ? must_strdup("was still running after \"setup_timeout_s\"")
				 : must_format("failed with exit code %lld", exit_code);
	run_command(setup, "tail -c " QUOTE_SIZE " " LOG " | tr -d '\\000'", &(struct buffer){ 0 },
		    QUOTE_TIMEOUT_S, on_quoted);
}

/* As an editor on Windows saves it, a script has a byte order mark and a CR on every line. */
static int clean_script(const char *text, struct buffer *out)
{
	text = text_after(text, "\xef\xbb\xbf") ?: text;

	const char *first_end = strchrnul(text, '\n');
	bool has_crs = *first_end && first_end > text && first_end[-1] == '\r';

	for (const char *cr; has_crs && (cr = strstr(text, "\r\n")); text = cr + 1)
		if (buffer_append(out, text, (size_t)(cr - text)) < 0)
			return -ENOMEM;
	return buffer_append_text(out, text) ?: buffer_terminate(out);
}

/*
 * Its output goes to a file, so that what it leaves running can go on writing, and so that the end
 * of it is there to quote, however much came before.
 */
void setup_run(struct session *session, const json_t *params,
	       void (*on_done)(void *context, const struct fault *fault), void *context)
{
	AUTO_BUFFER struct buffer script = { 0 };
	struct setup *setup = must_alloc(sizeof(*setup));
	struct fault fault;

	*setup = (struct setup){ .session = session, .on_done = on_done, .context = context };
	if (clean_script(field_text(params, "setup"), &script) < 0) {
		fault_errno(&fault, -ENOMEM, "Cannot pass on \"setup\"");
		finish(setup, &fault);
		return;
	}

	AUTO_FREE char *command =
		must_format("mkdir -p " DIRECTORY " && exec >" LOG " 2>&1 && cat >" SCRIPT
			    " && chmod +x " SCRIPT " && exec %s " SCRIPT " </dev/null",
			    text_after((const char *)script.data, "#!") ? "" : SHELL " -e");
	run_command(setup, command, &script, field_number(params, "setup_timeout_s"), on_ran);
}
