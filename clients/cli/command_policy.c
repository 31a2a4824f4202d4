#include <string.h>

#include "clients/cli/id.h"
#include "clients/cli/output.h"
#include "clients/cli/rulefile.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec policy_options[] = {
	{ "allow", 0, OPTION_LIST, "RULE", "Replace the allowed hosts. Repeatable." },
	{ "allow-file", 0, OPTION_LIST, "FILE", "The same, with one rule a line. Repeatable." },
	{ "deny", 0, OPTION_LIST, "RULE", "Replace the denied hosts. Repeatable." },
	{ "clear", 0, OPTION_FLAG, NULL, "Empty each list that is not given." },
	{ "ask", 0, OPTION_TEXT, "on|off", "Whether other hosts wait for `deskbox answer`." },
	{ "ask-timeout", 0, OPTION_INTEGER, "SECONDS", "How long they wait." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

static const struct option_spec edit_options[] = {
	{ "file", 0, OPTION_LIST, "FILE", "More rules, one a line. Repeatable." },
	{ "remove", 0, OPTION_FLAG, NULL, "Take the rules out of the list instead." },
	{ 0 },
};

static const struct option_spec answer_options[] = {
	{ "rule", 0, OPTION_TEXT, "RULE", "A wider rule to add, such as *.example.com." },
	{ 0 },
};

/* Takes text. */
static int add_row(json_t *rows, const char *label, json_t *text)
{
	return json_array_append_new(rows, json_pack("[so]", label, text));
}

static int add_rule_rows(json_t *rows, const json_t *policy, const char *name)
{
	const json_t *rules = json_object_get(policy, name);
	int r = 0;

	for (size_t i = 0; i < json_array_size(rules) && r == 0; i++)
		r = add_row(rows, name, json_incref(json_array_get(rules, i)));
	return r;
}

static int print_policy(const json_t *policy, struct fault *fault)
{
	const json_t *questions = json_object_get(policy, "questions");
	AUTO_JSON json_t *rows = json_array();

	int r = add_rule_rows(rows, policy, "allow") ?: add_rule_rows(rows, policy, "deny");
	if (r == 0)
		r = add_row(rows, "ask",
			    field_is_true(policy, "ask")
				    ? json_sprintf("on, for %lld s",
						   field_integer(policy, "ask_timeout_s"))
				    : json_string("off"));
	for (size_t i = 0; i < json_array_size(questions) && r == 0; i++) {
		const json_t *question = json_array_get(questions, i);

		r = add_row(rows, "waiting",
			    json_sprintf("%s:%lld", field_text(question, "host") ?: "-",
					 field_integer(question, "port")));
	}
	return r < 0 ? fault_errno(fault, -ENOMEM, "Cannot lay out the table")
		     : output_rows(rows, fault);
}

/* Returns 0 or EXIT_USAGE. */
static int fill_policy(const struct invocation *invocation, json_t *params, json_t *places)
{
	const char *ask = field_text(invocation->options, "ask");

	if (ask && !text_equal(ask, "on") && !text_equal(ask, "off"))
		return invocation_refuse("--ask takes on or off, not \"%s\".", ask);
	if (ask)
		json_object_set_new(params, "ask", json_boolean(text_equal(ask, "on")));
	if (field_is_true(invocation->options, "clear"))
		json_object_update_new(params, json_pack("{s[] s[]}", "allow", "deny"));
	invocation_pass(invocation, "allow", params, "allow");
	invocation_pass(invocation, "deny", params, "deny");
	invocation_pass(invocation, "ask-timeout", params, "ask_timeout_s");
	return rulefile_pass(invocation, "allow-file", params, "allow", places);
}

static int run_policy(struct invocation *invocation)
{
	AUTO_JSON json_t *params = json_object();
	AUTO_JSON json_t *places = json_object();
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = fill_policy(invocation, params, places);
	if (r != 0)
		return r;

	r = invocation_call(invocation, json_object_size(params) > 0 ? "egress.set" : "egress.get",
			    json_incref(params), &answer);
	if (r < 0) {
		rulefile_locate(places, &invocation->fault);
		return r;
	}
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);
	return print_policy(answer.result, &invocation->fault);
}

/* `allow` and `deny` are each named after the list that they change. */
static int run_edit(struct invocation *invocation)
{
	const char *list = invocation->command->name;
	const char *first = invocation_word(invocation, 0);
	bool has_file = field_exists(invocation->options, "file");
	AUTO_JSON json_t *params = json_pack("{sO}", list, invocation->words);
	AUTO_JSON json_t *places = json_object();

	/* An id is a good host name too, and alone it must not become a rule of the only session.
	 */
	if (first && !invocation->has_separator && !field_exists(invocation->options, "session") &&
	    (!first[0] || id_is_likely(first))) {
		json_object_set(invocation->options, "session",
				json_array_get(invocation->words, 0));
		json_array_remove(invocation->words, 0);
	}
	if (json_array_size(invocation->words) == 0 && !has_file)
		return invocation_refuse("Name a rule, such as `deskbox %s example.com`.", list);

	invocation_pass(invocation, "remove", params, "remove");
	int r = rulefile_pass(invocation, "file", params, list, places);
	if (r == 0)
		r = invocation_call(invocation, "egress.edit", json_incref(params), NULL);
	if (r < 0)
		rulefile_locate(places, &invocation->fault);
	return r;
}

static int run_answer(struct invocation *invocation)
{
	const char *verdict = invocation_word(invocation, 0);
	const char *host = invocation_word(invocation, 1);
	size_t length = strcspn(host, ":");
	AUTO_JSON json_t *params =
		json_pack("{ss% sb}", "host", host, length, "allow", text_equal(verdict, "allow"));
	long long port;

	if (!text_equal(verdict, "allow") && !text_equal(verdict, "deny"))
		return invocation_refuse("The answer is allow or deny, not \"%s\".", verdict);
	if (host[length]) {
		if (text_parse_integer(host + length + 1, 1, UINT16_MAX, &port) < 0)
			return invocation_refuse(
				"Give the question as HOST or HOST:PORT, not \"%s\".", host);
		json_object_set_new(params, "port", json_integer(port));
	}
	invocation_pass(invocation, "rule", params, "rule");
	return invocation_call(invocation, "egress.answer", take_ptr(&params), NULL);
}

const struct command command_policy = {
	.name = "policy",
	.summary = "Show a session's rules and open questions, or replace the rules.",
	.usage = "[ID]",
	.example = "deskbox policy 3f2a\n"
		   "deskbox policy 3f2a --allow-file rules.txt --ask on\n"
		   "deskbox policy 3f2a --clear --ask off\n",
	.options = policy_options,
	.takes_session = true,
	.run = run_policy,
};

const struct command command_allow = {
	.name = "allow",
	.summary = "Let a running session reach more hosts.",
	.usage = "[ID] RULE...",
	.details =
		"A RULE is example.com, *.example.com or *, with an optional :PORT. If the same\n"
		"rule was denied, it no longer is.\n",
	.example = "deskbox allow 3f2a example.com '*.example.org'\n"
		   "deskbox allow --remove example.com\n",
	.options = edit_options,
	.takes_session = true,
	.words_max = COMMAND_WORDS_ANY,
	.run = run_edit,
};

const struct command command_deny = {
	.name = "deny",
	.summary = "Shut a running session off from hosts, and cut its connections to them.",
	.usage = "[ID] RULE...",
	.details = "A RULE is example.com, *.example.com or *, with an optional :PORT. Without a "
		   "port\n"
		   "it means 80 and 443. It wins over any rule that allows.\n",
	.example = "deskbox deny 3f2a ads.example.com\n",
	.options = edit_options,
	.takes_session = true,
	.words_max = COMMAND_WORDS_ANY,
	.run = run_edit,
};

const struct command command_answer = {
	.name = "answer",
	.summary = "Allow or deny a host that a session waits for.",
	.usage = "[ID] allow|deny HOST[:PORT]",
	.details = "A session made with --ask holds connections to hosts that no rule matches.\n"
		   "`deskbox policy` lists them. The answer becomes a rule.\n",
	.example = "deskbox answer 3f2a allow cdn.example.com --rule '*.example.com'\n",
	.options = answer_options,
	.takes_session = true,
	.words_min = 2,
	.words_max = 2,
	.run = run_answer,
};
