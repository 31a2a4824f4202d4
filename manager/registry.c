#include "manager/registry.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "common/field.h"
#include "common/file.h"
#include "common/launch.h"
#include "common/log.h"
#include "common/own.h"
#include "common/text.h"
#include "common/unix.h"
#include "manager/access.h"
#include "manager/collector.h"
#include "manager/control.h"
#include "manager/fleet.h"
#include "manager/launcher.h"
#include "manager/metrics.h"

#define ID_RANDOM_BYTES (NODE_ID_DIGITS / 2)
#define REASON_MAX 64

/* How long the start waits for slow keepers. Their sessions appear when they do answer. */
#define ADOPT_WAIT_MS 5000

TAILQ_HEAD(session_list, session);

static struct {
	const struct config *config;
	int sessions_fd, endings_fd;
	struct session_list alive, ended;
	size_t alive_count, ended_count;

	size_t adopting;
	struct timer *adoption_wait;
	bool closing;

	/* For the end of registry_init, and later of registry_end_all. */
	loop_fn *on_done;
	void *context;
} registry = { .sessions_fd = -1, .endings_fd = -1 };

static void report_done(void)
{
	loop_fn *on_done = take_ptr(&registry.on_done);

	if (on_done)
		on_done(registry.context);
}

static void forget_oldest_ended(void)
{
	struct session *oldest = TAILQ_FIRST(&registry.ended);

	TAILQ_REMOVE(&registry.ended, oldest, link);
	registry.ended_count--;
	session_release(oldest);
}

static void on_session_ended(void *context)
{
	struct session *session = context;

	TAILQ_REMOVE(&registry.alive, session, link);
	registry.alive_count--;

	if (session->record) {
		log_session(text_equal(session->end_reason, "crashed") ? LOG_LEVEL_ERROR
								       : LOG_LEVEL_INFO,
			    session->id, "%s", session->end_reason);
		metrics_add(METRIC_ENDED, session->end_reason, 1);
		TAILQ_INSERT_TAIL(&registry.ended, session, link);
		registry.ended_count++;
		while (registry.ended_count > REGISTRY_ENDED_MAX)
			forget_oldest_ended();
	} else {
		session_release(session);
	}
	if (registry.closing && registry.alive_count == 0)
		report_done();
}

/* Takes keeper_fd. */
static struct session *add_session(const char *id, int keeper_fd)
{
	struct session *session = session_new(id, keeper_fd, registry.sessions_fd);
	if (!session)
		return NULL;

	TAILQ_INSERT_TAIL(&registry.alive, session, link);
	registry.alive_count++;
	session_await_end(session, on_session_ended, session);
	return session;
}

void registry_publish(struct session *session, json_t *record)
{
	session->record = json_incref(record);
	if (session->state == SESSION_STARTING)
		session->state = SESSION_RUNNING;
	control_restore(session);
	collector_start(session);
}

static void stop_waiting_for_adoption(void *context)
{
	(void)context;
	timer_free(take_ptr(&registry.adoption_wait));
	if (!registry.closing)
		report_done();
}

static void adoption_done(void)
{
	if (--registry.adopting == 0)
		stop_waiting_for_adoption(NULL);
}

static void on_described(struct peer_answer *answer, void *context)
{
	struct session *session = context;
	json_t *record = json_object_get(answer->result, "record");

	session_set_paused(session, field_is_true(answer->result, "paused"));

	/* One that was never committed is already removing itself. */
	if (field_is_true(answer->result, "committed") && field_text(record, "key"))
		registry_publish(session, record);
	else
		session_disconnect(session, "abandoned");
	if (answer->fault)
		log_session(LOG_LEVEL_ERROR, session->id, "left alone: %s", answer->fault->message);
	session_release(session);
	adoption_done();
}

static void adopt(const char *id)
{
	AUTO_FREE char *path = must_format("%s/keeper", id);
	int fd = unix_connect(registry.sessions_fd, path);
	struct session *session = fd < 0 ? NULL : add_session(id, fd);

	/* Without a listener its keeper is dead or never started, and the launcher removes it. */
	if (!session && fd != -ECONNREFUSED && fd != -ENOENT)
		log_session(LOG_LEVEL_ERROR, id, "left alone: %s", strerror(fd < 0 ? -fd : ENOMEM));
	if (!session)
		return;
	registry.adopting++;
	peer_ask(session->workers[WORKER_KEEPER], &(struct peer_request){
							  .method = "keeper.describe",
							  .on_answer = on_described,
							  .context = session_hold(session),
						  });
}

/* In the order of their starts: a directory last changed when its keeper made the sockets. */
static void adopt_all(void)
{
	AUTO_JSON json_t *ids = NULL;

	int r = launch_list_ids(registry.sessions_fd, 0, &ids);
	if (r < 0)
		log_errno(r, "Cannot look for running sessions");
	for (size_t i = 0; i < json_array_size(ids); i++)
		adopt(json_string_value(json_array_get(ids, i)));
}

void registry_init(const struct config *config, int sessions_fd, int endings_fd, loop_fn *on_ready,
		   void *context)
{
	registry.config = config;
	registry.sessions_fd = sessions_fd;
	registry.endings_fd = endings_fd;
	registry.on_done = on_ready;
	registry.context = context;
	TAILQ_INIT(&registry.alive);
	TAILQ_INIT(&registry.ended);

	registry.adopting = 1;
	registry.adoption_wait = timer_new(stop_waiting_for_adoption, NULL);
	timer_start(registry.adoption_wait, ADOPT_WAIT_MS);
	adopt_all();
	adoption_done();
}

void registry_finish(void)
{
	registry.on_done = NULL;
	while (registry.alive_count > 0)
		session_disconnect(TAILQ_FIRST(&registry.alive), "left running");
	while (registry.ended_count > 0)
		forget_oldest_ended();
	close_fd(&registry.sessions_fd);
	close_fd(&registry.endings_fd);
}

const struct config *registry_config(void)
{
	return registry.config;
}

size_t registry_count(void)
{
	return registry.alive_count;
}

/* The launcher would find out too, but can tell only its log. */
static bool is_disk_full(void)
{
	struct statfs disk;

	return fstatfs(registry.sessions_fd, &disk) == 0 &&
	       ((disk.f_blocks > 0 && disk.f_bfree == 0) ||
		(disk.f_files > 0 && disk.f_ffree == 0));
}

int registry_launch(struct session **ret, struct fault *fault)
{
	char random[2 * ID_RANDOM_BYTES + 1];
	char id[SESSION_ID_SIZE];

	if (registry.closing)
		return fault_set(fault, FAULT_CAPACITY, "The manager is shutting down.");
	if (registry.alive_count >= registry.config->max_sessions)
		return fault_set(fault, FAULT_CAPACITY,
				 "The manager is at its limit of %zu sessions; destroy one first.",
				 registry.config->max_sessions);

	if (is_disk_full())
		return fault_errno(fault, -ENOSPC,
				   "Cannot start a session in the manager's state directory");

	access_random_hex(ID_RANDOM_BYTES, random);
	snprintf(id, sizeof(id), "%s-%s", fleet_name(), random);

	int fd = launcher_start_keeper(id);
	if (fd == -EAGAIN)
		return fault_set(fault, FAULT_CAPACITY,
				 "Too many sessions are starting at once; try again shortly.");

	struct session *session = fd < 0 ? NULL : add_session(id, fd);
	if (!session)
		return fault_errno(fault, fd < 0 ? fd : -ENOMEM, "Cannot start a session");
	*ret = session;
	return 0;
}

/* One whose end this manager has not seen. Its keeper or the launcher has left the reason. */
static struct session *recall(const char *id)
{
	AUTO_BUFFER struct buffer reason = { 0 };

	if (!launch_id_is_valid(id) ||
	    file_read(registry.endings_fd, id, REASON_MAX, &reason) < 0 || reason.size == 0)
		return NULL;

	struct session *session = session_new_ended(id, (const char *)reason.data);
	TAILQ_INSERT_TAIL(&registry.ended, session, link);
	registry.ended_count++;
	return session;
}

struct session *registry_find(const char *id, struct fault *fault)
{
	struct session *session;

	TAILQ_FOREACH(session, &registry.alive, link)
		if (session->record && text_equal(session->id, id))
			return session;
	TAILQ_FOREACH(session, &registry.ended, link)
		if (text_equal(session->id, id))
			return session;

	session = recall(id);
	if (!session && fleet_check_session(id, fault) == 0)
		fault_format(fault, FAULT_NOT_FOUND,
			     "There is no session \"%.80s\"; session.list shows those that exist.",
			     id);
	return session;
}

struct session *registry_next(struct session *previous)
{
	struct session *next = previous ? TAILQ_NEXT(previous, link) : TAILQ_FIRST(&registry.alive);

	while (next && next->state != SESSION_RUNNING)
		next = TAILQ_NEXT(next, link);
	return next;
}

void registry_end_all(loop_fn *on_empty, void *context)
{
	struct session *session;

	registry.closing = true;
	registry.on_done = on_empty;
	registry.context = context;
	TAILQ_FOREACH(session, &registry.alive, link)
		session_end(session, "shutdown");
	if (registry.alive_count == 0)
		report_done();
}
