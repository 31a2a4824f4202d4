#include "manager/use.h"

#include "common/own.h"
#include "manager/session.h"

/* A run ends after this long with no use. It is below the least `idle_s`, so that is exact. */
#define QUIET_MS 500

static void on_quiet(void *context)
{
	struct session *session = context;
	struct use *use = &session->use;
	uint64_t quiet_ms = loop_now_ms() - use->last_ms;

	if (use->holds > 0 && !session->is_paused)
		return;
	if (quiet_ms < QUIET_MS) {
		timer_start(use->quiet, QUIET_MS - quiet_ms);
		return;
	}
	use->keeper_knows = false;
	peer_notify(session->workers[WORKER_KEEPER], "keeper.use",
		    json_pack("{sI}", "quiet_ms", (json_int_t)quiet_ms));
}

void use_touch(struct session *session)
{
	struct use *use = &session->use;

	if (session->state != SESSION_RUNNING)
		return;
	use->last_ms = loop_now_ms();
	if (!use->quiet)
		use->quiet = timer_new(on_quiet, session);
	if (!timer_is_running(use->quiet))
		timer_start(use->quiet, QUIET_MS);
	if (!use->keeper_knows)
		peer_notify(session->workers[WORKER_KEEPER], "keeper.use", NULL);
	use->keeper_knows = true;
}

void use_begin(struct session *session)
{
	session->use.holds++;
	use_touch(session);
}

void use_end(struct session *session)
{
	session->use.holds--;
	use_touch(session);
}

void use_finish(struct use *use)
{
	timer_free(take_ptr(&use->quiet));
}
