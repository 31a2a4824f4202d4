/* Listing and deleting: for the manager over a connection, and for `deskbox` when none runs. */
#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "common/peer.h"
#include "common/text.h"
#include "session/base.h"
#include "session/store/verb.h"

#define CALL_SIZE_MAX (64 * KIB)

struct method {
	const char *name;
	int (*run)(struct job *job, enum record_kind kind, const json_t *params, json_t *result);
	enum record_kind kind;
	bool is_local; /* The manager may not call it. */
};

static bool has_deleted;

static json_t *summarize(enum record_kind kind, const char *name, const json_t *record)
{
	json_t *summary =
		json_pack("{ss sO sO}", "name", name, "size", json_object_get(record, "size"),
			  "created", json_object_get(record, "created"));
	json_t *more =
		kind == RECORD_IMAGE
			? json_pack("{ss}", "digest", field_text(record, "digest"))
			: json_pack("{ss? sI}", "image",
				    field_text(json_object_get(record, "base"), "image"), "depth",
				    (json_int_t)json_array_size(json_object_get(record, "layers")));

	json_object_update_new(summary, more);
	json_object_set_new(summary, "warning", base_warning(name, record));
	return summary;
}

/* One that cannot be read is still listed, or nobody would know to remove it. */
static int list(struct job *job, enum record_kind kind, const json_t *params, json_t *result)
{
	AUTO_JSON json_t *names = NULL;
	AUTO_JSON json_t *entries = json_array();

	(void)params;
	if (catalog_names(&job->catalog, kind, &names, &job->fault) < 0)
		return -EINVAL;
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		AUTO_JSON json_t *record = NULL;
		struct fault fault;

		int r = catalog_read(&job->catalog, kind, name, &record, &fault);
		if (r == 0)
			json_array_append_new(entries, summarize(kind, name, record));
		else if (r != -ENOENT)
			json_array_append_new(
				entries,
				json_pack("{ss so}", "name", name, "error",
					  text_to_json(fault.message, strlen(fault.message))));
	}
	json_object_set(result, catalog_directory(kind), entries);
	return 0;
}

static int forget(struct job *job, enum record_kind kind, const json_t *params, json_t *result)
{
	(void)result;

	int r = catalog_delete(&job->catalog, kind, field_text(params, "name"), &job->fault);
	has_deleted |= r == 0;
	return r;
}

static const struct method methods[] = {
	{ "image.list", list, RECORD_IMAGE, false },
	{ "image.delete", forget, RECORD_IMAGE, true },
	{ "snapshot.list", list, RECORD_SNAPSHOT, false },
	{ "snapshot.delete", forget, RECORD_SNAPSHOT, false },
};

static int dispatch(struct job *job, const char *name, const json_t *params, json_t *result)
{
	for (const struct method *method = methods; method < methods + ARRAY_SIZE(methods);
	     method++)
		if (text_equal(method->name, name) && !(method->is_local && job->verb->is_internal))
			return job_open(job, false)
				       ?: method->run(job, method->kind, params, result);
	return fault_set(&job->fault, FAULT_UNKNOWN_METHOD, "The store has no method \"%.80s\".",
			 name);
}

static void on_call(const char *name, struct peer_call *call, void *context)
{
	AUTO_JSON json_t *result = json_object();
	struct job *job = context;

	if (dispatch(job, name, call->params, result) < 0)
		peer_fail_with(call, &job->fault);
	else
		peer_reply(call, take_ptr(&result));
}

static void collect_deleted(struct job *job)
{
	if (has_deleted)
		job_collect(job);
}

/* The manager hangs up once it has its answers, and so waits for no files to be removed. */
static int serve(struct job *job)
{
	const struct peer_options options = {
		.name = "manager",
		.context = job,
		.on_unlisted = on_call,
		.frame_max = CALL_SIZE_MAX,
	};
	int r = job_serve(job, options);

	collect_deleted(job);
	return r;
}

static int call(struct job *job)
{
	AUTO_JSON json_t *params = json_loads(job_word(job, 1), 0, NULL);
	AUTO_JSON json_t *result = json_object();

	if (dispatch(job, job_word(job, 0), params, result) < 0)
		return -EINVAL;
	collect_deleted(job);
	if (json_dumpf(result, stdout, JSON_COMPACT) < 0 || fflush(stdout) == EOF)
		return fault_errno(&job->fault, -errno, "Cannot write the result");
	return EXIT_SUCCESS;
}

static int open_only(struct job *job)
{
	return job_open(job, false);
}

const struct verb verb_serve = { .name = "serve", .is_internal = true, .run = serve };

const struct verb verb_collect = {
	.name = "collect",
	.is_internal = true,
	.collects = true,
	.run = open_only,
};

const struct verb verb_call = {
	.name = "call",
	.summary = "Call one of the store's methods, and print its result.",
	.usage = "METHOD JSON",
	.example = "deskbox-store call image.list {}\n",
	.words_min = 2,
	.words_max = 2,
	.run = call,
};
