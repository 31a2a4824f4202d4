#include "session/guest/filejobs.h"

#include "common/own.h"
#include "common/text.h"
#include "session/guest/baseline.h"
#include "session/guest/changes.h"
#include "session/guest/edit.h"
#include "session/guest/entries.h"
#include "session/guest/files.h"
#include "session/guest/move.h"
#include "session/guest/removal.h"
#include "session/guest/search.h"

static const struct {
	const char *method;
	job_fn *work;
} jobs[] = {
	{ "file.read", files_read },	    { "file.write", files_write },
	{ "file.list", entries_list },	    { "file.stat", entries_stat },
	{ "file.mkdir", entries_mkdir },    { "file.edit", edit_file },
	{ "file.remove", removal_remove },  { "file.move", move_file },
	{ "file.changes", changes_list },   { "file.glob", search_glob },
	{ "file.grep", search_grep },	    { "file.symlink", files_symlink },
	{ "file.baseline", baseline_take },
};

void filejobs_on_call(const char *method, struct peer_call *call, void *context)
{
	(void)context;
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		if (text_equal(jobs[i].method, method)) {
			job_start(call, jobs[i].work);
			return;
		}
	}
	peer_fail(call, FAULT_UNKNOWN_METHOD, "The guest has no method \"%.80s\".", method);
}
