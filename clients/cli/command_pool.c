#include "clients/cli/creation.h"
#include "clients/cli/output.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

static const struct option_spec options[] = {
	{ "kind", 0, OPTION_TEXT, "KIND", "desktop (the default), headless or shell." },
	{ "image", 0, OPTION_TEXT, "NAME", "An image in place of the host's /usr." },
	{ "snapshot", 0, OPTION_TEXT, "NAME", "A snapshot to start from." },
	{ "size", 0, OPTION_TEXT, "WxH", "The screen, in pixels." },
	{ "locale", 0, OPTION_TEXT, "TAG", "The language and region, such as de-DE." },
	{ "timezone", 0, OPTION_TEXT, "ZONE", "The time zone, such as Europe/Berlin." },
	{ "share", 0, OPTION_LIST, "NAME", "A folder of the manager's, in /mnt. Repeatable." },
	{ "gpu", 0, OPTION_FLAG, NULL, "Give each the host's GPUs." },
	{ "setup", 0, OPTION_TEXT, "FILE", "A script to run while warming, with no network." },
	{ "env", 'e', OPTION_LIST, "NAME=VALUE", "A variable for that script. Repeatable." },
	{ "memory", 0, OPTION_INTEGER, "MB", "The limit of memory while warming." },
	{ "disk", 0, OPTION_INTEGER, "MB", "The limit of files while warming." },
	{ "pids", 0, OPTION_INTEGER, "N", "The limit of processes and threads." },
	COMMAND_OPTION_JSON,
	{ 0 },
};

static json_t *screen_cell(const json_t *like)
{
	if (text_equal(field_text(like, "kind"), "shell"))
		return json_string("-");
	return json_sprintf("%lldx%lld", field_integer(like, "width"),
			    field_integer(like, "height"));
}

/* Such as "base+app+data": the snapshot or the image, and the shares. */
static json_t *source_cell(const json_t *like)
{
	json_t *cell = json_string(field_text(like, "snapshot") ?: field_text(like, "image") ?: "");
	const json_t *share;
	size_t i;

	json_array_foreach(json_object_get(like, "shares"), i, share) {
		AUTO_JSON json_t *start = cell;

		cell = json_sprintf("%s+%s", json_string_value(start) ?: "",
				    json_string_value(share) ?: "");
	}
	if (json_string_length(cell) == 0)
		json_string_set(cell, "-");
	return cell;
}

static json_t *make_row(const json_t *pool)
{
	const json_t *like = json_object_get(pool, "like");

	return json_pack("[sossosos]", field_text(like, "kind"), screen_cell(like),
			 field_text(like, "locale"), field_text(like, "timezone"),
			 source_cell(like), field_exists(like, "setup") ? "yes" : "no",
			 json_sprintf("%lld/%lld", field_integer(pool, "ready"),
				      field_integer(pool, "size")),
			 field_text(pool, "error") ?: "-");
}

static int print_table(const json_t *pools, struct fault *fault)
{
	return output_table(json_pack("[ssssssss]", "KIND", "SCREEN", "LOCALE", "TIMEZONE", "FROM",
				      "SETUP", "READY", "ERROR"),
			    pools, make_row, fault);
}

/* Returns 0 or EXIT_USAGE. */
static int fill_request(const struct invocation *invocation, struct client_request *request)
{
	const char *word = invocation_word(invocation, 0);
	AUTO_JSON json_t *like = json_object();
	long long count;

	int status = creation_fill_params(invocation, like);
	if (status != 0)
		return status;
	json_object_del(like, "upstream_proxy"); /* From the environment, and a claim's to give. */

	if (!word && json_object_size(like) > 0)
		return invocation_refuse("Say how many such sessions to keep warm.");
	if (!word)
		return 0;
	if (text_parse_integer(word, 0, INT32_MAX, &count) < 0)
		return invocation_refuse("COUNT is a number of sessions, not \"%s\".", word);
	request->method = "pool.set";
	request->params = json_pack("{sI sO}", "size", count, "like", like);
	return 0;
}

static int run(struct invocation *invocation)
{
	struct client_request request = { .method = "pool.list" };
	AUTO_ANSWER struct client_answer answer = { 0 };

	int r = fill_request(invocation, &request) ?: invocation_find_manager(invocation);
	if (r != 0) {
		json_decref(request.params);
		return r;
	}
	r = client_call(&invocation->client, &request, &answer, &invocation->fault);
	if (r < 0)
		return r;
	if (field_is_true(invocation->options, "json"))
		return output_json(answer.result, &invocation->fault);
	return print_table(json_object_get(answer.result, "pools"), &invocation->fault);
}

const struct command command_pool = {
	.name = "pool",
	.summary = "List the pools of warm sessions, or keep COUNT of a kind warm.",
	.usage = "[COUNT]",
	.details =
		"`deskbox create` takes a warm session if one has the same kind, screen, locale,\n"
		"time zone, image, snapshot and setup. A COUNT of 0 removes the pool.\n",
	.example = "deskbox pool 4 --kind headless --size 1920x1080\n"
		   "deskbox pool\n",
	.options = options,
	.words_max = 1,
	.run = run,
};
