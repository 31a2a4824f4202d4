/* One run of a command: its arguments, and its way to the manager. */
#pragma once

#include "clients/cli/client.h"
#include "clients/cli/command.h"
#include "common/option.h"

#define EXIT_TIMEOUT 124 /* As from timeout(1). */

struct invocation {
	const struct command *command;
	json_t *options; /* As from option_parse. A session word has become the option "session". */
	json_t *words;
	bool has_separator; /* The words came after "--". */

	struct client client;
	char session[SESSION_ID_SIZE]; /* Set by invocation_find_session. */
	struct fault fault;
};

#define AUTO_INVOCATION __attribute__((cleanup(invocation_finish)))

/* Parses what follows the command's name. It does no I/O, and any error is one of usage. */
int invocation_init(struct invocation *invocation, const struct command *command,
		    char *const *argv);
void invocation_finish(struct invocation *invocation);

/* Parses, runs and reports. Returns the exit status. */
int invocation_run(const struct command *command, char *const *argv);

/* NULL past the last word. */
const char *invocation_word(const struct invocation *invocation, size_t index);

/* Logs a mistake in the arguments, and returns EXIT_USAGE. */
int invocation_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets params[key] to an option's value, if that option was given. */
void invocation_pass(const struct invocation *invocation, const char *option, json_t *params,
		     const char *key);

/* The same for --timeout, in seconds, which becomes `timeout_ms`. */
void invocation_pass_timeout(const struct invocation *invocation, json_t *params);

/* The same for a list of NAME=VALUE, which becomes an object. Returns 0 or EXIT_USAGE. */
int invocation_pass_pairs(const struct invocation *invocation, const char *option, json_t *params,
			  const char *key);

/* Makes the client usable. Commands check their arguments first. May be repeated. */
int invocation_find_manager(struct invocation *invocation);

/* The same, and settles which session the arguments or the environment mean. */
int invocation_find_session(struct invocation *invocation);

/* Calls a method of that session. Takes params, which may be NULL, as may ret. */
int invocation_call(struct invocation *invocation, const char *method, json_t *params,
		    struct client_answer *ret);

/* Appends all of standard input to out, with an uncounted NUL after it. */
int invocation_read_input(struct invocation *invocation, struct buffer *out);
