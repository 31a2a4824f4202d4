#include "clients/cli/invocation.h"

#include <limits.h>
#include <string.h>

#include "clients/cli/environment.h"
#include "clients/cli/id.h"
#include "clients/cli/roster.h"
#include "common/field.h"
#include "common/file.h"
#include "common/filename.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

static size_t count_until(char *const *argv, const char *stop)
{
	size_t count = 0;

	while (argv[count] && !text_equal(argv[count], stop))
		count++;
	return count;
}

static int parse(struct invocation *invocation, char *const *argv, bool stop_at_word)
{
	AUTO_FREE struct option_spec *options = command_options(invocation->command);

	json_decref(take_ptr(&invocation->options));
	json_decref(take_ptr(&invocation->words));
	return option_parse(options, argv, stop_at_word, &invocation->options, &invocation->words,
			    &invocation->fault);
}

static int name_session(struct invocation *invocation, const char *word)
{
	if (field_exists(invocation->options, "session"))
		return fault_set(&invocation->fault, FAULT_INVALID_PARAMS,
				 "The session is named twice, by --session and by \"%s\".", word);
	json_object_set_new(invocation->options, "session", text_to_json(word, strlen(word)));
	return 0;
}

/* An empty word is an "$id" that was never set, which must not fall to the only session. */
static bool stands_for_session(const char *word)
{
	return !word[0] || id_is_likely(word);
}

static bool stands_for_port(const char *word)
{
	size_t digits = strspn(word, "0123456789");

	return strchr(word, ':') || (digits > 0 && digits <= strlen("65535") && !word[digits]);
}

/*
 * `after` of the words came after "--". Before it, a word can only be the session. Without it the
 * first word is the session if there is one too many, or if it looks like an id and more follow.
 */
static bool starts_with_session(const struct invocation *invocation, size_t after)
{
	size_t count = json_array_size(invocation->words);

	if (invocation->has_separator)
		return count > after;
	if (invocation->command->takes_ports)
		return count > 1 && !stands_for_port(invocation_word(invocation, 0));
	if (invocation->command->takes_path)
		return count > 0 && invocation_word(invocation, 0)[0] != '/';
	if (count > invocation->command->words_max)
		return true;
	return count > 1 && count > invocation->command->words_min &&
	       stands_for_session(invocation_word(invocation, 0));
}

/* Whether argv, which follows a word, is nothing but our options and then "--". */
static bool leads_to_separator(const struct command *command, char *const *argv)
{
	AUTO_FREE struct option_spec *options = command_options(command);
	AUTO_JSON json_t *values = NULL;
	AUTO_JSON json_t *words = NULL;
	struct fault fault;

	return option_parse(options, argv, true, &values, &words, &fault) == 0 &&
	       count_until(argv, NULL) - json_array_size(words) > count_until(argv, "--");
}

/* A program's options are its own, so ours may stand only before it, or around the session. */
static int parse_program(struct invocation *invocation, char *const *argv)
{
	size_t count = count_until(argv, NULL);

	int r = parse(invocation, argv, true);
	if (r < 0)
		return r;

	size_t first = count - json_array_size(invocation->words);
	bool follows_separator = first > count_until(argv, "--");
	if (!invocation->command->takes_session || follows_separator || first + 1 >= count)
		return 0;
	if (!stands_for_session(argv[first]) &&
	    !leads_to_separator(invocation->command, argv + first + 1))
		return 0;

	AUTO_FREE char **others = must_alloc(count * sizeof(*others));
	memcpy(others, argv, first * sizeof(*others));
	memcpy(others + first, argv + first + 1, (count - first) * sizeof(*others));
	r = parse(invocation, others, true);
	return r < 0 ? r : name_session(invocation, argv[first]);
}

static int parse_words(struct invocation *invocation, char *const *argv)
{
	char *const *separator = argv + count_until(argv, "--");

	int r = parse(invocation, argv, false);
	if (r < 0)
		return r;

	invocation->has_separator = *separator != NULL;
	size_t after = *separator ? count_until(separator + 1, NULL) : 0;
	if (!invocation->command->takes_session || !starts_with_session(invocation, after))
		return 0;

	r = name_session(invocation, invocation_word(invocation, 0));
	json_array_remove(invocation->words, 0);
	return r;
}

static int parse_paths(struct invocation *invocation, char *const *argv)
{
	size_t count = count_until(argv, NULL);
	AUTO_FREE char **escaped = must_alloc((count + 1) * sizeof(*escaped));

	for (size_t i = 0; i < count; i++)
		escaped[i] = filename_escape(argv[i]);

	int r = parse_words(invocation, escaped);
	for (size_t i = 0; i < count; i++)
		free(escaped[i]);
	return r;
}

int invocation_init(struct invocation *invocation, const struct command *command, char *const *argv)
{
	*invocation = (struct invocation){ .command = command };

	int r = command->takes_program ? parse_program(invocation, argv)
		: command->takes_paths ? parse_paths(invocation, argv)
				       : parse_words(invocation, argv);
	if (r < 0 || field_is_true(invocation->options, "help"))
		return r;

	size_t count = json_array_size(invocation->words);
	if (count < command->words_min || count > command->words_max)
		return fault_set(&invocation->fault, FAULT_INVALID_PARAMS,
				 "Too %s arguments: `deskbox %s` takes %s; try --help.",
				 count < command->words_min ? "few" : "many", command->name,
				 command->usage ? command->usage : "only options");
	return 0;
}

void invocation_finish(struct invocation *invocation)
{
	client_finish(&invocation->client);
	json_decref(take_ptr(&invocation->options));
	json_decref(take_ptr(&invocation->words));
}

const char *invocation_word(const struct invocation *invocation, size_t index)
{
	return json_string_value(json_array_get(invocation->words, index));
}

int invocation_refuse(const char *format, ...)
{
	struct fault fault;
	va_list arguments;

	va_start(arguments, format);
	fault_vformat(&fault, FAULT_INVALID_PARAMS, format, arguments);
	va_end(arguments);
	log_line("%s", fault.message);
	return EXIT_USAGE;
}

void invocation_pass(const struct invocation *invocation, const char *option, json_t *params,
		     const char *key)
{
	json_t *value = json_object_get(invocation->options, option);

	if (value)
		json_object_set(params, key, value);
}

void invocation_pass_timeout(const struct invocation *invocation, json_t *params)
{
	double timeout_ms = field_number(invocation->options, "timeout") * 1000;

	if (field_exists(invocation->options, "timeout"))
		json_object_set_new(params, "timeout_ms",
				    timeout_ms >= 0 && timeout_ms < INT_MAX
					    ? json_integer((json_int_t)(timeout_ms + 0.5))
					    : json_real(timeout_ms));
}

int invocation_pass_pairs(const struct invocation *invocation, const char *option, json_t *params,
			  const char *key)
{
	const json_t *list = json_object_get(invocation->options, option);
	AUTO_JSON json_t *pairs = json_object();

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *pair = json_string_value(json_array_get(list, i));
		size_t length = strcspn(pair, "=");

		if (length == 0 || !pair[length])
			return invocation_refuse("--%s takes NAME=VALUE, not \"%s\".", option,
						 pair);
		json_object_setn_new(pairs, pair, length, json_string(pair + length + 1));
	}
	if (list)
		json_object_set(params, key, pairs);
	return 0;
}

int invocation_find_manager(struct invocation *invocation)
{
	if (invocation->client.endpoint.token[0])
		return 0;
	return client_init(&invocation->client, field_text(invocation->options, "state-dir"),
			   &invocation->fault);
}

int invocation_find_session(struct invocation *invocation)
{
	const char *prefix = field_text(invocation->options, "session");

	int r = invocation_find_manager(invocation);
	if (r < 0 || invocation->session[0])
		return r;
	return roster_resolve(&invocation->client,
			      prefix ? prefix : environment_get("DESKBOX_SESSION"),
			      invocation->session, &invocation->fault);
}

int invocation_call(struct invocation *invocation, const char *method, json_t *params,
		    struct client_answer *ret)
{
	AUTO_JSON json_t *owned = params;

	int r = invocation_find_session(invocation);
	if (r < 0)
		return r;

	struct client_request request = {
		.session = invocation->session,
		.method = method,
		.params = take_ptr(&owned),
	};
	return client_call(&invocation->client, &request, ret, &invocation->fault);
}

int invocation_read_input(struct invocation *invocation, struct buffer *out)
{
	int r = file_read_all(STDIN_FILENO, MESSAGE_MAX, out);

	if (r == -EFBIG)
		return fault_set(&invocation->fault, FAULT_TOO_LARGE,
				 "Standard input is larger than the %zu MiB that a message may be.",
				 MESSAGE_MAX / MIB);
	return r < 0 ? fault_errno(&invocation->fault, r, "Cannot read standard input") : 0;
}

/* A setup script's output keeps its lines. They are indented, so that none passes for our own. */
static void report(struct fault *fault)
{
	char *rest = fault->message;

	log_line("%s", strsep(&rest, fault->kind == FAULT_SETUP_FAILED ? "\n" : ""));
	while (rest)
		log_line("  %s", strsep(&rest, "\n"));
}

int invocation_run(const struct command *command, char *const *argv)
{
	AUTO_INVOCATION struct invocation invocation;

	if (invocation_init(&invocation, command, argv) < 0)
		return invocation_refuse("%s", invocation.fault.message);
	if (field_is_true(invocation.options, "help")) {
		command_print_help(stdout, command);
		return EXIT_SUCCESS;
	}

	int status = command->run(&invocation);
	if (status >= 0)
		return status;
	report(&invocation.fault);
	return EXIT_FAILURE;
}
