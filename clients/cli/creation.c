#include "clients/cli/creation.h"

#include <fcntl.h>
#include <string.h>

#include "clients/cli/environment.h"
#include "clients/cli/id.h"
#include "clients/cli/numbers.h"
#include "clients/cli/rulefile.h"
#include "clients/cli/secrets.h"
#include "clients/cli/upload.h"
#include "common/field.h"
#include "common/file.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"

/* The options whose values are parameters as they stand. The manager checks their ranges. */
static const struct {
	const char *option;
	const char *parameter;
} passed[] = {
	{ "kind", "kind" },	   { "url", "url" },	       { "allow", "allow" },
	{ "deny", "deny" },	   { "ttl", "ttl_s" },	       { "idle", "idle_s" },
	{ "memory", "memory_mb" }, { "disk", "disk_mb" },      { "cpus", "cpus" },
	{ "pids", "pids" },	   { "locale", "locale" },     { "timezone", "timezone" },
	{ "ask", "ask" },	   { "record", "record" },     { "record-limit", "record_mb" },
	{ "image", "image" },	   { "snapshot", "snapshot" }, { "gpu", "gpu" },
	{ "share", "shares" },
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

static int pass_upstream(const struct invocation *invocation, json_t *params)
{
	const char *url = field_text(invocation->options, "upstream-proxy")
				  ?: environment_get("DESKBOX_UPSTREAM_PROXY");

	if (url && json_object_set_new(params, "upstream_proxy", json_string(url)) < 0)
		return invocation_refuse("DESKBOX_UPSTREAM_PROXY is not UTF-8: percent-encode it.");
	return 0;
}

int creation_fill_params(const struct invocation *invocation, json_t *params)
{
	const char *size = field_text(invocation->options, "size");
	const char *setup = field_text(invocation->options, "setup");

	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		invocation_pass(invocation, passed[i].option, params, passed[i].parameter);

	int status = invocation_pass_pairs(invocation, "env", params, "env");
	if (status == 0)
		status = invocation_pass_pairs(invocation, "label", params, "labels");
	if (status == 0)
		status = pass_upstream(invocation, params);
	if (status == 0)
		status = secrets_pass(invocation->options, params);
	if (status == 0 && setup)
		status = pass_setup(setup, params);
	return status == 0 && size ? pass_size(size, params) : status;
}

int creation_gather(const struct invocation *invocation, json_t *params, json_t *places)
{
	return creation_fill_params(invocation, params) ?: upload_check(invocation) ?: upload_hold_setup(invocation, params)
		       ?: rulefile_pass(invocation, "allow-file", params, "allow", places);
}

/* Takes url, which may be NULL. A session that lacks its files is of no use, and is removed. */
static int furnish(struct invocation *invocation, json_t *url)
{
	AUTO_JSON json_t *page = url ? json_pack("{so}", "url", url) : NULL;
	const struct client_request removal = { .session = invocation->session,
						.method = "session.destroy" };
	struct fault ignored;

	int r = upload_run(invocation, &invocation->fault);
	if (r == 0 && page)
		r = invocation_call(invocation, "browser.navigate", take_ptr(&page), NULL);
	if (r < 0)
		client_call(&invocation->client, &removal, NULL, &ignored);
	return r;
}

json_t *creation_hold_url(const struct invocation *invocation, json_t *params)
{
	const char *url = field_text(params, "url");

	if (!upload_is_wanted(invocation) || !url ||
	    !(text_after(url, "file:") || field_exists(invocation->options, "setup")) ||
	    text_equal(field_text(params, "kind"), "shell"))
		return NULL;

	json_t *held = json_incref(json_object_get(params, "url"));
	json_object_del(params, "url");
	return held;
}

int creation_call(struct invocation *invocation, json_t *params, struct client_answer *ret)
{
	AUTO_JSON json_t *places = json_object();

	int r = creation_gather(invocation, params, places) ?: invocation_find_manager(invocation);
	if (r != 0)
		return r;

	AUTO_JSON json_t *url = creation_hold_url(invocation, params);
	size_t attempt = 0;
	do {
		struct client_request request = { .method = "session.create",
						  .params = json_incref(params) };

		r = client_call(&invocation->client, &request, ret, &invocation->fault);
	} while (r < 0 && client_turn_elsewhere(&invocation->client, attempt++));
	if (r < 0) {
		rulefile_locate(places, &invocation->fault);
		return r;
	}

	const char *id = field_text(ret->result, "id");
	if (!id || !id_is_whole(id))
		return fault_set(&invocation->fault, FAULT_INTERNAL, "The manager gave no id.");
	snprintf(invocation->session, sizeof(invocation->session), "%s", id);
	if (field_text(ret->result, "warning"))
		log_warning("%s", field_text(ret->result, "warning"));
	return furnish(invocation, take_ptr(&url));
}
