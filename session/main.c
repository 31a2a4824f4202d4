/*
 * The keeper builds one session, keeps its workers running, ends it on time and removes it.
 *
 * It is root if the launcher was. It trusts the launcher, and lets the manager choose only a kind,
 * names in the store, limits, a lifetime and files to record to, and add to the event log. The
 * display and the proxy get a few small services (broker.c). From inside the session it reads
 * nothing but log lines, which it escapes and bounds (relay.c).
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "common/field.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/service.h"
#include "common/state.h"
#include "common/text.h"
#include "session/broker.h"
#include "session/claim.h"
#include "session/ending.h"
#include "session/events.h"
#include "session/freshness.h"
#include "session/handoff.h"
#include "session/lifetime.h"
#include "session/pause.h"
#include "session/recorder.h"
#include "session/sentry.h"
#include "session/session.h"
#include "session/snapshot.h"
#include "session/tree.h"

#define MANAGER_MESSAGE_MAX (4 * MIB)
#define FAREWELL_MS 5000
#define REASON_MAX 64

/* For a recording's last frame. A session can hold that up, so it gets little once expired. */
#define LAST_FRAME_MS 2000
#define LAST_FRAME_EXPIRED_MS 250

struct keeper {
	struct session session;
	char *const *offers;
	struct peer *first;
	struct service *service;
	struct watch *guest_watch; /* NULL until the session has started. */

	bool allows_gpu;
	json_t *record;
	bool committed;

	/* Why it ends: a reason, or a start that failed and is answered once nothing is left. */
	char reason[REASON_MAX];
	struct peer_call *failed_start;
	struct fault fault;
};

static struct peer_options manager_options(struct keeper *keeper);

/* The first reason stands. The removal follows in main, outside any callback. */
static void end(struct keeper *keeper, const char *reason)
{
	if (!keeper->reason[0])
		snprintf(keeper->reason, sizeof(keeper->reason), "%s", reason);
	loop_stop();
}

static void on_over(void *context, const char *reason)
{
	end(context, reason);
}

static void on_terminate(void *context)
{
	end(context, "terminated");
}

static void on_guest_exit(void *context, int events)
{
	(void)events;
	end(context, "crashed");
}

static void on_manager_close(struct peer *peer, void *context)
{
	struct keeper *keeper = context;

	lifetime_on_hangup(peer);
	if (peer == keeper->first && !keeper->committed)
		end(keeper, "abandoned");
}

static json_t *describe(struct keeper *keeper)
{
	struct session *session = &keeper->session;
	json_t *description = json_pack(
		"{sO? sb so so so}", "record", keeper->record, "committed", keeper->committed,
		"recording", recorder_describe(), "limits", quota_limits(&session->quota), "usage",
		quota_usage(&session->quota, &session->cgroup, &session->sandbox.rootfs));

	lifetime_describe(description);
	stack_describe(&session->stack, description);
	json_object_set_new(description, "shares", shares_names(&session->shares));
	json_object_set_new(description, "paused", json_boolean(session->is_paused));
	return description;
}

static void on_describe(struct peer_call *call, void *keeper)
{
	peer_reply(call, describe(keeper));
}

static int start(struct keeper *keeper, const json_t *params, struct fault *fault)
{
	struct session *session = &keeper->session;
	const char *kind = field_text(params, "kind");
	bool has_screen = text_equal(kind, "desktop") || text_equal(kind, "headless");

	if (!has_screen && !text_equal(kind, "shell"))
		return fault_set(fault, FAULT_INVALID_PARAMS,
				 "kind must be desktop, headless or shell.");
	if (lifetime_parse(params, fault) < 0)
		return -EINVAL;
	keeper->record = json_incref(json_object_get(params, "record"));
	session->background = field_is_true(params, "background");

	int r = quota_parse(&session->quota, params, fault);
	if (r == 0)
		r = shares_choose(&session->shares, keeper->offers,
				  json_object_get(params, "shares"), fault);
	if (r == 0)
		r = stack_open(&session->stack, KEEPER_FD_DATA, field_text(params, "image"),
			       field_text(params, "snapshot"), fault);
	if (r == 0 && field_is_true(params, "gpu"))
		r = keeper->allows_gpu
			    ? gpu_find(&session->gpu, fault)
			    : fault_set(fault, FAULT_FORBIDDEN, "The GPUs are not allowed.");
	if (r == 0)
		r = session_start(session, has_screen, fault);
	if (r < 0)
		return r;

	const struct peer_options options = manager_options(keeper);
	keeper->service = service_new(take_fd(&session->listeners[SOCKET_KEEPER]), &options);
	keeper->guest_watch =
		watch_new(session->sandbox.process.pidfd, WATCH_READ, on_guest_exit, keeper);
	if (!keeper->service || !keeper->guest_watch)
		return fault_errno(fault, -ENOMEM, "Cannot watch the session");
	sentry_start(session);
	return 0;
}

static void on_start(struct peer_call *call, void *context)
{
	struct keeper *keeper = context;

	if (keeper->guest_watch || keeper->reason[0]) {
		peer_fail(call, FAULT_INVALID_REQUEST, "A keeper starts only one session.");
	} else if (start(keeper, call->params, &keeper->fault) < 0) {
		keeper->failed_start = call;
		end(keeper, "abandoned");
	} else {
		json_t *description = describe(keeper);

		json_object_set(description, "base", keeper->session.stack.image ?: json_null());
		peer_reply(call, description);
	}
}

/* Only a session that was started with no record is waiting for one. */
static void on_claim(struct peer_call *call, void *context)
{
	struct keeper *keeper = context;
	struct fault fault;

	if (!keeper->guest_watch || keeper->record || keeper->committed) {
		peer_fail(call, FAULT_INVALID_REQUEST, "The session is not a warm one.");
	} else if (lifetime_parse(call->params, &fault) < 0 ||
		   claim_session(&keeper->session, call->params, &fault) < 0) {
		peer_fail_with(call, &fault);
	} else {
		keeper->record = json_incref(json_object_get(call->params, "record"));
		freshness_finish();
		events_clear();
		sentry_forget();
		peer_reply(call, NULL);
	}
}

static void on_outdated(struct peer_call *call, void *context)
{
	struct keeper *keeper = context;

	freshness_await(call, &keeper->session.stack);
}

static void on_commit(struct peer_call *call, void *context)
{
	struct keeper *keeper = context;

	if (!keeper->guest_watch) {
		peer_fail(call, FAULT_INVALID_REQUEST, "The session has not been started.");
		return;
	}
	if (!keeper->committed) {
		keeper->committed = true;
		lifetime_start();
	}
	on_describe(call, keeper);
}

/*
 * The loop finishes its round after a deadline, so a call can still come that is too late. It gets
 * no answer, like those that are never read, and the manager learns the reason from `ended`.
 */
static bool is_too_late(const struct keeper *keeper, struct peer_call *call)
{
	if (!keeper->reason[0])
		return false;
	call->id = 0;
	peer_reply(call, NULL);
	return true;
}

static void on_extend(struct peer_call *call, void *keeper)
{
	if (!is_too_late(keeper, call))
		lifetime_on_extend(call);
}

static void change_state(struct peer_call *call, struct keeper *keeper,
			 int (*change)(struct session *session, struct fault *fault))
{
	struct fault fault;

	if (is_too_late(keeper, call))
		return;
	if (change(&keeper->session, &fault) < 0)
		peer_fail_with(call, &fault);
	else
		peer_reply(call, NULL);
}

static void on_pause(struct peer_call *call, void *keeper)
{
	change_state(call, keeper, pause_begin);
}

static void on_resume(struct peer_call *call, void *keeper)
{
	change_state(call, keeper, pause_end);
}

static void on_snapshot(struct peer_call *call, void *context)
{
	struct keeper *keeper = context;

	if (!keeper->guest_watch)
		peer_fail(call, FAULT_INVALID_REQUEST, "The session has not been started.");
	else if (!is_too_late(keeper, call))
		snapshot_create(call, &keeper->session);
}

static void on_amend(struct peer_call *call, void *context)
{
	struct keeper *keeper = context;

	json_object_update(keeper->record, call->params);
	peer_reply(call, NULL);
}

static void on_end(struct peer_call *call, void *context)
{
	const char *reason = field_text(call->params, "reason");

	end(context, reason && *reason ? reason : "terminated");
	peer_reply(call, NULL);
}

static struct peer_options manager_options(struct keeper *keeper)
{
	static const struct peer_method methods[] = {
		{ "keeper.start", on_start },
		{ "keeper.claim", on_claim },
		{ "keeper.outdated", on_outdated },
		{ "keeper.commit", on_commit },
		{ "keeper.describe", on_describe },
		{ "keeper.amend", on_amend },
		{ "session.extend", on_extend },
		{ "session.pause", on_pause },
		{ "session.resume", on_resume },
		{ "snapshot.create", on_snapshot },
		{ "keeper.use", lifetime_on_use },
		{ "keeper.end", on_end },
		{ "keeper.raise", events_on_raise },
		{ "keeper.starved", sentry_on_starved },
		{ "keeper.events", events_on_read },
		{ "recording.prepare", recorder_on_prepare },
		{ "recording.start", recorder_on_start },
		{ 0 },
	};

	return (struct peer_options){
		.name = "manager",
		.methods = methods,
		.context = keeper,
		.on_close = on_manager_close,
		.frame_max = MANAGER_MESSAGE_MAX,
		.accepts_fds = true,
	};
}

static void notify_managers(const struct keeper *keeper, const char *method, json_t *params)
{
	peer_notify(keeper->first, method, json_incref(params));
	if (keeper->service)
		service_notify(keeper->service, method, json_incref(params));
}

static void on_event(json_t *event, void *keeper)
{
	notify_managers(keeper, "event", event);
	recorder_catch_up();
	sentry_stir();
}

static void on_denials(json_int_t count, void *keeper)
{
	AUTO_JSON json_t *params = json_pack("{sI}", "count", count);

	notify_managers(keeper, "denials", params);
}

/* A manager that is behind would miss the last events, and why the session ended. */
static void drain_managers(const struct keeper *keeper)
{
	uint64_t deadline_ms = loop_now_ms() + FAREWELL_MS;

	peer_drain(keeper->first, deadline_ms);
	if (keeper->service)
		service_drain(keeper->service, deadline_ms);
}

static void record_ending(const struct keeper *keeper)
{
	AUTO_CLOSE int endings_fd = tree_open(KEEPER_FD_DIRECTORY, "../../" STATE_ENDINGS_DIR);

	if (endings_fd >= 0)
		ending_record(endings_fd, keeper->session.id, keeper->reason);
}

static int finish(struct keeper *keeper)
{
	bool is_overdue =
		text_equal(keeper->reason, "expired") || text_equal(keeper->reason, "idle");

	if (keeper->committed)
		record_ending(keeper);
	watch_free(keeper->guest_watch);
	snapshot_abort();
	freshness_finish();
	sentry_finish();
	lifetime_finish();
	if (!keeper->session.is_paused)
		recorder_take_last_frame(is_overdue ? LAST_FRAME_EXPIRED_MS : LAST_FRAME_MS);

	int r = session_finish(&keeper->session);
	if (r < 0)
		log_errno(r, "cannot remove all of the session");
	snapshot_finish();
	if (keeper->failed_start)
		peer_fail_with(keeper->failed_start, &keeper->fault);

	AUTO_JSON json_t *ended =
		json_pack("{so}", "reason", text_to_json(keeper->reason, strlen(keeper->reason)));
	recorder_finish(json_object_get(ended, "reason"));
	notify_managers(keeper, "ended", ended);
	drain_managers(keeper);

	events_finish();
	/* The connections stay open: a manager takes their closing to mean that we have exited. */
	json_decref(keeper->record);
	return r;
}

int main(int argc, char **argv)
{
	static struct keeper keeper;
	const struct peer_options options = manager_options(&keeper);
	long long base = 0;

	if (argc >= KEEPER_ARGUMENT_OFFERS && launch_id_is_valid(argv[1]) &&
	    text_parse_integer(argv[2], 0, UINT32_MAX, &base) == 0)
		keeper.first = peer_new(KEEPER_FD_MANAGER, &options);
	if (!keeper.first) {
		log_line("this program is started by the launcher, not by hand");
		return EXIT_FAILURE;
	}

	/* Before Linux 6.14, a program run by descriptor is named after that number. */
	prctl(PR_SET_NAME, program_name(PROGRAM_KEEPER), 0, 0, 0);
	log_inherit("keeper");
	log_set_session(argv[1]);

	close_range(KEEPER_FD_MANAGER, ~0U, CLOSE_RANGE_CLOEXEC);
	keeper.offers = argv + KEEPER_ARGUMENT_OFFERS;
	session_init(&keeper.session, argv[1], (struct identity){ (uid_t)base });
	keeper.allows_gpu = text_equal(argv[3], KEEPER_GPU);
	events_init(on_event, &keeper);
	broker_on_denials(on_denials, &keeper);
	recorder_init(&keeper.session);
	lifetime_init(on_over, &keeper);

	struct signal_watch *terminate = signal_watch_new(SIGTERM, on_terminate, &keeper);
	loop_run();

	int r = finish(&keeper);
	signal_watch_free(terminate);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
