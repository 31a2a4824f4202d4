#include <string.h>

#include "clients/cli/invocation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/frame.h"
#include "common/own.h"
#include "common/text.h"

/* Returns 0, EXIT_USAGE or an error. The caller owns *ret. */
static int read_params(struct invocation *invocation, json_t **ret)
{
	const char *word = invocation_word(invocation, 1);
	AUTO_BUFFER struct buffer input = { 0 };
	AUTO_JSON json_t *params = NULL;
	const char *text = word ? word : "{}";
	size_t size = strlen(text);

	if (text_equal(word, "-")) {
		int r = invocation_read_input(invocation, &input);
		if (r < 0)
			return r;
		text = (const char *)input.data;
		size = input.size;
	}
	if (frame_parse_json((const uint8_t *)text, size, &params, &invocation->fault) < 0)
		return invocation_refuse("%s", invocation->fault.message);
	if (!json_is_object(params))
		return invocation_refuse("Parameters go by name, as in '{\"x\": 10, \"y\": 20}'.");
	*ret = take_ptr(&params);
	return 0;
}

static const json_t *find_by_name(const json_t *array, const char *name)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (text_equal(field_text(json_array_get(array, i), "name"), name))
			return json_array_get(array, i);
	return NULL;
}

/* Returns 1 or 0. The manager is asked, since it may know methods that this program does not. */
static int takes_session(struct invocation *invocation, const char *name)
{
	struct client_request request = { .method = "rpc.discover" };
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = client_call(&invocation->client, &request, &answer, &invocation->fault);
	if (r < 0)
		return r;

	const json_t *method = find_by_name(json_object_get(answer.result, "methods"), name);
	return find_by_name(json_object_get(method, "params"), "session") != NULL;
}

/* Leaves the invocation's session empty for a method that has none. The route carries it. */
static int choose_session(struct invocation *invocation, const char *method, json_t *params)
{
	bool in_params = field_text(params, "session") != NULL;

	if (in_params && field_exists(invocation->options, "session"))
		return invocation_refuse("The session is named twice, as ID and in the JSON.");

	int r = invocation_find_manager(invocation);
	if (r == 0)
		r = takes_session(invocation, method);
	if (r <= 0)
		return r;

	if (in_params) {
		json_object_set(invocation->options, "session", json_object_get(params, "session"));
		json_object_del(params, "session");
	}
	return invocation_find_session(invocation);
}

static int run(struct invocation *invocation)
{
	const char *method = invocation_word(invocation, 0);
	AUTO_JSON json_t *params = NULL;
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = read_params(invocation, &params);
	if (r == 0)
		r = choose_session(invocation, method, params);
	if (r != 0)
		return r;

	/* Only a text frame tells an empty `data` from none. */
	struct client_request request = {
		.session = invocation->session[0] ? invocation->session : NULL,
		.method = method,
		.params = take_ptr(&params),
		.as_text = true,
	};
	r = client_call(&invocation->client, &request, &answer, &invocation->fault);
	return r < 0 ? r : output_json(answer.result, &invocation->fault);
}

const struct command command_call = {
	.name = "call",
	.summary = "Call any method of the API, and print its result as JSON.",
	.usage = "[ID] METHOD [JSON]",
	.details = "JSON is the parameters, or - to read them from standard input. `session` is "
		   "filled\n"
		   "in, and `data` is base64 both ways. `deskbox call rpc.discover` lists the "
		   "methods.\n",
	.example = "deskbox call egress.log\n"
		   "deskbox call mouse.move '{\"x\": 10, \"y\": 20}'\n",
	.options =
		(const struct option_spec[]){
			{ "json", 0, OPTION_FLAG, NULL, "Accepted, as the result is always JSON." },
			{ 0 },
		},
	.takes_session = true,
	.words_min = 1,
	.words_max = 2,
	.run = run,
};
