#include "session/pause.h"

#include <fcntl.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/events.h"
#include "session/freezer.h"
#include "session/stopper.h"
#include "session/supervisor.h"

static bool has_freezer(const struct session *session)
{
	return session->cgroup.fds[CONTROLLER_FREEZER] >= 0;
}

static int freeze(struct session *session, struct fault *fault)
{
	if (session->is_paused || session->is_held)
		return 0;

	int r = has_freezer(session)
			? freezer_freeze(&session->cgroup)
			: stopper_start(&session->stopper, session->sandbox.process.pid);
	if (r == -ETIMEDOUT)
		return fault_set(fault, FAULT_TIMEOUT,
				 "The session's processes did not stop within %d s, so it runs on.",
				 FREEZER_TIMEOUT_MS / 1000);
	if (!has_freezer(session) && (r == -EPERM || r == -EOPNOTSUPP))
		return fault_set(
			fault, FAULT_UNSUPPORTED,
			"The session's processes cannot be stopped, since this manager has "
			"no cgroup with a freezer and may not trace them; start it as root, "
			"or in a cgroup that is delegated to its user.");
	if (r < 0)
		return fault_errno(fault, r, "Cannot freeze the session");

	supervisor_pause(session->display);
	session->frozen_at_ms = loop_now_ms();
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

static int thaw(struct session *session, struct fault *fault)
{
	uint64_t frozen_ms = loop_now_ms() - session->frozen_at_ms;
	int r = 0;

	/* While they are still frozen, so that they hear of it before any of their timers fires. */
	if (has_freezer(session)) {
		(void)freezer_list(&session->cgroup, tell_if_ours, &frozen_ms);
		r = freezer_thaw(session->cgroup.fds[CONTROLLER_FREEZER]);
	} else {
		(void)stopper_list(session->sandbox.process.pid, tell_if_ours, &frozen_ms);
		process_finish(&session->stopper);
	}
	if (r < 0)
		return fault_errno(fault, r, "Cannot thaw the session");

	supervisor_resume(session->display, frozen_ms);
	return 0;
}

int pause_begin(struct session *session, struct fault *fault)
{
	if (session->is_paused)
		return 0;
	if (!has_freezer(session))
		return fault_set(
			fault, FAULT_UNSUPPORTED,
			"Pausing needs a cgroup with a freezer, and this manager has none; "
			"start it as root, or in a cgroup that is delegated to its user.");
	if (freeze(session, fault) < 0)
		return -EINVAL;

	session->is_paused = true;
	session->paused_at_ms = loop_now_ms();
	events_raise(json_pack("{ss}", "type", "paused"));
	return 0;
}

int pause_end(struct session *session, struct fault *fault)
{
	uint64_t paused_ms = loop_now_ms() - session->paused_at_ms;

	if (!session->is_paused)
		return 0;
	if (!session->is_held && thaw(session, fault) < 0)
		return -EINVAL;

	session->is_paused = false;
	events_raise(json_pack("{ss sI}", "type", "resumed", "duration_ms", (json_int_t)paused_ms));
	return 0;
}

int pause_hold(struct session *session, struct fault *fault)
{
	if (freeze(session, fault) < 0)
		return -EINVAL;
	session->is_held = true;
	return 0;
}

int pause_release(struct session *session, struct fault *fault)
{
	if (session->is_held && !session->is_paused && thaw(session, fault) < 0)
		return -EINVAL;
	session->is_held = false;
	return 0;
}
