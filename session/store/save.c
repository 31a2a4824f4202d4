/*
 * Saving a session's files, for its keeper, which calls save.prepare, save.copy and save.publish in
 * that order. The descriptors from STORE_FD_MORE on are the upper directories, one for each part,
 * and then the root as the session began.
 */
#include <sys/stat.h>

#include "common/field.h"
#include "common/own.h"
#include "common/peer.h"
#include "session/draft.h"
#include "session/rootfs.h"
#include "session/store/copier.h"
#include "session/store/verb.h"
#include "session/storejob.h"

struct save {
	struct job *job;
	json_t *params; /* Of save.prepare. */
	json_t *record;
	struct draft draft;
	struct draft scratch;
};

static int prepare(struct save *save, json_t *params)
{
	struct job *job = save->job;
	const char *name = field_text(params, "name");
	json_t *layers = json_object_get(params, "layers");

	save->params = json_incref(params);
	save->record =
		json_pack("{sO* sO*}", "layers", layers, "base", json_object_get(params, "base"));
	if (json_array_size(layers) >= RECORD_LAYERS_MAX)
		return fault_set(
			&job->fault, FAULT_TOO_LARGE,
			"Snapshots of snapshots go at most %d deep, and this session is on "
			"one of that depth: start from an earlier one.",
			RECORD_LAYERS_MAX);

	return store_check_name("snapshot", name, &job->fault)
		       ?: job_open(job, true)
		       ?: catalog_check_vacancy(&job->catalog, RECORD_SNAPSHOT, name,
						field_is_true(params, "replace"), &job->fault)
		       ?: draft_init(&save->draft, &job->catalog, &job->fault)
		       ?: draft_init(&save->scratch, &job->catalog, &job->fault);
}

static int copy(struct save *save, const json_t *params)
{
	struct copier copier = {
		.files_fd = save->draft.files_fd,
		.scratch_fd = save->scratch.files_fd,
		.original_fd = STORE_FD_MORE + ROOTFS_PART_COUNT,
		.base = (uid_t)field_integer(params, "base"),
		.disk_mb = (uint64_t)field_integer(params, "disk_mb"),
		.fault = &save->job->fault,
	};
	struct stat status;

	for (enum rootfs_part part = 0; part < ROOTFS_PART_COUNT; part++) {
		int fd = STORE_FD_MORE + (int)part;

		if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) &&
		    copier_add(&copier, fd, rootfs_target(part)) < 0)
			return -EINVAL;
	}
	json_object_set_new(save->record, "size", json_integer((json_int_t)copier.size));
	return 0;
}

static int publish(struct save *save)
{
	const struct publication publication = {
		.kind = RECORD_SNAPSHOT,
		.name = field_text(save->params, "name"),
		.replace = field_is_true(save->params, "replace"),
		.record = save->record,
		.drafts = &save->draft,
		.draft_count = 1,
	};

	/* Its links would count in those of the saved files. */
	draft_finish(&save->scratch);
	json_array_insert_new(json_object_get(save->record, "layers"), 0,
			      json_string(save->draft.layer.id));
	return draft_publish(&save->job->catalog, &publication, &save->job->fault);
}

static void answer(struct peer_call *call, const struct save *save, int outcome)
{
	if (outcome < 0)
		peer_fail_with(call, &save->job->fault);
	else
		peer_reply(call,
			   json_pack("{sO* sO*}", "name", json_object_get(save->params, "name"),
				     "size", json_object_get(save->record, "size")));
}

static void on_prepare(struct peer_call *call, void *save)
{
	answer(call, save, prepare(save, call->params));
}

static void on_copy(struct peer_call *call, void *save)
{
	answer(call, save, copy(save, call->params));
}

static void on_publish(struct peer_call *call, void *save)
{
	answer(call, save, publish(save));
}

static int run(struct job *job)
{
	static const struct peer_method methods[] = {
		{ "save.prepare", on_prepare },
		{ "save.copy", on_copy },
		{ "save.publish", on_publish },
		{ 0 },
	};
	struct save save = { .job = job, .draft = DRAFT_EMPTY, .scratch = DRAFT_EMPTY };
	const struct peer_options options = {
		.name = "keeper",
		.methods = methods,
		.context = &save,
	};

	/* There an ordinary user can read all its own files, whatever their modes. */
	int r = geteuid() == 0 ? 0 : identity_enter_workshop(&(struct identity){ 0 });
	if (r < 0)
		return fault_errno(&job->fault, r, "Cannot make a user namespace");

	r = job_serve(job, options);
	draft_finish(&save.scratch);
	draft_finish(&save.draft);
	json_decref(save.record);
	json_decref(save.params);
	return r;
}

const struct verb verb_save = { .name = "save", .is_internal = true, .run = run };
