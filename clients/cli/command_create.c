#include <fcntl.h>
#include <string.h>

#include "clients/cli/invocation.h"
#include "clients/cli/numbers.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/file.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec options[] = {
	{ "kind", 0, OPTION_TEXT, "KIND", "desktop (the default), or shell for no screen." },
	{ "url", 0, OPTION_TEXT, "URL", "The page that the browser opens." },
	{ "size", 0, OPTION_TEXT, "WxH", "The screen, in pixels." },
	{ "locale", 0, OPTION_TEXT, "TAG", "Its language and region, such as de-DE." },
	{ "timezone", 0, OPTION_TEXT, "ZONE", "Its time zone, such as Europe/Berlin." },
	{ "allow", 0, OPTION_LIST, "RULE", "A host that it may reach. Repeatable." },
	{ "deny", 0, OPTION_LIST, "RULE", "A host that it may never reach. Repeatable." },
	{ "setup", 0, OPTION_TEXT, "FILE", "A script to run first; - for standard input." },
	{ "env", 'e', OPTION_LIST, "NAME=VALUE", "A variable for its commands. Repeatable." },
	{ "label", 'l', OPTION_LIST, "NAME=VALUE", "A label to find it by. Repeatable." },
	{ "ttl", 0, OPTION_INTEGER, "SECONDS", "How long it lives." },
	{ "memory", 0, OPTION_INTEGER, "MB", "Its limit of memory." },
	{ "disk", 0, OPTION_INTEGER, "MB", "Its limit of files." },
	{ "cpus", 0, OPTION_NUMBER, "N", "Its limit of processors, such as 0.5." },
	{ "pids", 0, OPTION_INTEGER, "N", "Its limit of processes and threads." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

/* The options whose values are parameters as they stand. The manager checks their ranges. */
static const struct {
	const char *option;
	const char *parameter;
} passed[] = {
	{ "kind", "kind" },	{ "url", "url" },	    { "allow", "allow" },
	{ "deny", "deny" },	{ "ttl", "ttl_s" },	    { "memory", "memory_mb" },
	{ "disk", "disk_mb" },	{ "cpus", "cpus" },	    { "pids", "pids" },
	{ "locale", "locale" }, { "timezone", "timezone" },
};

static int pass_size(const char *text, json_t *params)
{
	AUTO_JSON json_t *size = numbers_split(text, "x", 2);

	if (!size)
		return invocation_refuse("--size takes a size such as 1280x800, not \"%s\".", text);
	json_object_set(params, "width", json_array_get(size, 0));
	json_object_set(params, "height", json_array_get(size, 1));
	return 0;
}

static int pass_setup(const char *path, json_t *params)
{
	AUTO_BUFFER struct buffer script = { 0 };

	int r = file_read(AT_FDCWD, text_equal(path, "-") ? "/dev/stdin" : path, MESSAGE_MAX,
			  &script);
	if (r < 0)
		return invocation_refuse("Cannot read %s: %s.", path, strerror(-r));
	if (json_object_set_new(params, "setup",
				json_stringn((const char *)script.data, script.size)) < 0)
		return invocation_refuse("%s is not UTF-8 text.", path);
	return 0;
}

/* Returns 0 or EXIT_USAGE. */
static int fill_params(const struct invocation *invocation, json_t *params)
{
	const char *size = field_text(invocation->options, "size");
	const char *setup = field_text(invocation->options, "setup");
	const char *url = invocation_word(invocation, 0);

	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		invocation_pass(invocation, passed[i].option, params, passed[i].parameter);

	if (url && field_exists(params, "url"))
		return invocation_refuse("Give the URL once: as a word, or with --url.");
	if (url)
		json_object_set_new(params, "url", json_string(url));

	int status = invocation_pass_pairs(invocation, "env", params, "env");
	if (status == 0)
		status = invocation_pass_pairs(invocation, "label", params, "labels");
	if (status == 0 && setup)
		status = pass_setup(setup, params);
	return status == 0 && size ? pass_size(size, params) : status;
}

static int run(struct invocation *invocation)
{
	AUTO_JSON json_t *params = json_object();
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = fill_params(invocation, params);
	if (r == 0)
		r = invocation_find_manager(invocation);
	if (r != 0)
		return r;

	struct client_request request = { .method = "session.create", .params = take_ptr(&params) };
	r = client_call(&invocation->client, &request, &answer, &invocation->fault);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);

	const char *id = field_text(answer.result, "id");
	const char *watch_url = field_text(answer.result, "watch_url");
	if (!id)
		return fault_set(&invocation->fault, FAULT_INTERNAL, "The manager gave no id.");
	r = output_line(id, &invocation->fault);
	if (watch_url)
		log_line("Watch it at %s", watch_url);
	return r;
}

const struct command command_create = {
	.name = "create",
	.summary = "Start a session, and print its id once it is ready.",
	.usage = "[URL]",
	.details = "A session has no network until --allow names hosts. A RULE is example.com,\n"
		   "*.example.com or *, with an optional :PORT. The watch URL goes to standard "
		   "error.\n",
	.example = "id=$(deskbox create --allow example.com https://example.com)\n"
		   "deskbox create --kind shell --memory 512 --label job=build\n",
	.options = options,
	.words_max = 1,
	.run = run,
};
