#include "session/pause.h"

#include <fcntl.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/events.h"
#include "session/freezer.h"
#include "session/supervisor.h"

int pause_begin(struct session *session, struct fault *fault)
{
	if (session->is_paused)
		return 0;

	int r = freezer_freeze(&session->cgroup);
	if (r == -EOPNOTSUPP)
		return fault_set(
			fault, FAULT_UNSUPPORTED,
			"Pausing needs a cgroup with a freezer, and this manager has none; "
			"start it as root, or in a cgroup that is delegated to its user.");
	if (r == -ETIMEDOUT)
		return fault_set(fault, FAULT_TIMEOUT,
				 "The session's processes did not stop within %d s, so it runs on.",
				 FREEZER_TIMEOUT_MS / 1000);
	if (r < 0)
		return fault_errno(fault, r, "Cannot freeze the session");

	supervisor_pause(session->display);
	session->is_paused = true;
	session->paused_at_ms = loop_now_ms();
	events_raise(json_pack("{ss}", "type", "paused"));
	return 0;
}

/* Any process inside can take one of these names, and gains only a signal that it may ignore. */
static void tell_if_ours(pid_t pid, void *context)
{
	const uint64_t *paused_ms = context;
	AUTO_FREE char *path = must_format("/proc/%d/comm", pid);
	AUTO_BUFFER struct buffer name = { 0 };

	if (file_read(AT_FDCWD, path, KIB, &name) == 0 &&
	    text_after((const char *)name.data, "deskbox-"))
		loop_tell_pause(pid, *paused_ms);
}

int pause_end(struct session *session, struct fault *fault)
{
	if (!session->is_paused)
		return 0;

	/* While they are still frozen, so that they hear of it before any of their timers fires. */
	uint64_t paused_ms = loop_now_ms() - session->paused_at_ms;
	int r = freezer_list(&session->cgroup, tell_if_ours, &paused_ms);
	if (r == 0)
		r = freezer_thaw(session->cgroup.fds[CONTROLLER_FREEZER]);
	if (r < 0)
		return fault_errno(fault, r, "Cannot thaw the session");

	session->is_paused = false;
	events_raise(json_pack("{ss sI}", "type", "resumed", "duration_ms", (json_int_t)paused_ms));
	supervisor_resume(session->display, paused_ms);
	return 0;
}
