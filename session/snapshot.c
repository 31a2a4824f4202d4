#include "session/snapshot.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/field.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/own.h"
#include "session/base.h"
#include "session/handoff.h"
#include "session/pause.h"
#include "session/storejob.h"

static struct {
	struct session *session;
	struct peer_call *calls[SNAPSHOT_CALLS_MAX]; /* The first is being served. */
	size_t count;

	struct process process;
	struct peer *store;
	struct watch *exit_watch; /* Once the store has been dismissed. */
} saving = { .process = PROCESS_EMPTY };

static void begin(void);

/* By way of a child, since a keeper reaps none that it does not wait for. */
static void collect(void)
{
	pid_t pid = spawn_fork();

	if (pid == 0) {
		storejob_collect(keeper_program_fd(PROGRAM_STORE), KEEPER_FD_DATA);
		_exit(EXIT_SUCCESS);
	}
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

/* Whatever it leaves, a draft or the layers of a snapshot that it has replaced, is collected. */
static void reap_store(void)
{
	watch_free(take_ptr(&saving.exit_watch));
	if (saving.process.pid == 0)
		return;
	process_finish(&saving.process);
	collect();
}

static void on_store_exit(void *context, int events)
{
	(void)context;
	(void)events;
	reap_store();
	begin();
}

static void dismiss_store(void)
{
	struct fault fault;

	if (saving.process.pid > 0)
		kill(saving.process.pid, SIGKILL);
	peer_free(take_ptr(&saving.store));
	if (pause_release(saving.session, &fault) < 0)
		log_line("%s", fault.message);
}

static void conclude(json_t *result, const struct fault *fault)
{
	struct peer_call *call = saving.calls[0];

	dismiss_store();
	if (fault)
		peer_fail_with(call, fault);
	else
		peer_reply(call, json_incref(result));

	saving.count--;
	for (size_t i = 0; i < saving.count; i++)
		saving.calls[i] = saving.calls[i + 1];
	if (saving.process.pid > 0)
		saving.exit_watch =
			watch_new(saving.process.pidfd, WATCH_READ, on_store_exit, NULL);
	if (!saving.exit_watch)
		on_store_exit(NULL, 0);
}

/* Returns whether to go on. */
static bool accept_answer(const struct peer_answer *answer)
{
	struct fault fault;

	if (!saving.store)
		return false;
	if (!answer->fault)
		return true;

	fault = *answer->fault;
	if (!peer_is_open(saving.store))
		fault_format(&fault, FAULT_INTERNAL,
			     "The process that was saving the snapshot has died; try again.");
	else if (fault.kind == FAULT_TIMEOUT)
		fault_format(&fault, FAULT_TIMEOUT,
			     "The store took too long over the snapshot, and the session runs on. "
			     "%.1000s",
			     answer->fault->message);
	conclude(NULL, &fault);
	return false;
}

/* Takes params. */
static void ask(const char *method, json_t *params, peer_answer_fn *on_answer)
{
	const struct peer_request request = {
		.method = method,
		.params = params,
		.on_answer = on_answer,
		.timeout_ms = SNAPSHOT_STEP_TIMEOUT_MS,
	};

	peer_ask(saving.store, &request);
}

static void on_published(struct peer_answer *answer, void *context)
{
	(void)context;
	if (accept_answer(answer))
		conclude(answer->result, NULL);
}

/* The session does not wait for the disk. */
static void on_copied(struct peer_answer *answer, void *context)
{
	struct fault fault;

	(void)context;
	if (!accept_answer(answer))
		return;
	if (pause_release(saving.session, &fault) < 0)
		conclude(NULL, &fault);
	else
		ask("save.publish", NULL, on_published);
}

static void on_prepared(struct peer_answer *answer, void *context)
{
	struct session *session = saving.session;
	struct fault fault;

	(void)context;
	if (!accept_answer(answer))
		return;
	if (pause_hold(session, &fault) < 0)
		conclude(NULL, &fault);
	else
		ask("save.copy",
		    json_pack("{sI sI}", "base", (json_int_t)session->identity.base, "disk_mb",
			      (json_int_t)session->quota.limits[QUOTA_DISK_MB].value),
		    on_copied);
}

static int spawn_store(int caller_fd)
{
	const struct rootfs *rootfs = &saving.session->sandbox.rootfs;
	int trees[ROOTFS_PART_COUNT + 1] = { [ROOTFS_PART_COUNT] = rootfs->original_fd };
	const struct storejob job = {
		.verb = "save",
		.program_fd = keeper_program_fd(PROGRAM_STORE),
		.data_fd = KEEPER_FD_DATA,
		.caller_fd = caller_fd,
		.more_fds = trees,
		.more_count = ARRAY_SIZE(trees),
	};
	int r = 0;

	for (enum rootfs_part part = 0; part < ROOTFS_PART_COUNT; part++) {
		int fd = rootfs_open_upper(rootfs, part);

		trees[part] = fd < 0 ? -1 : fd;
		if (fd < 0 && fd != -ENOENT)
			r = fd;
	}
	if (r == 0)
		r = process_adopt(&saving.process, storejob_start(&job));
	for (enum rootfs_part part = 0; part < ROOTFS_PART_COUNT; part++)
		close_fd(&trees[part]);
	return r;
}

static int start_store(void)
{
	static const struct peer_options options = { .name = "store", .only_answers = true };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;

	AUTO_CLOSE int theirs = pair[1];
	saving.store = peer_new(pair[0], &options);
	return saving.store ? spawn_store(theirs) : -ENOMEM;
}

static json_t *describe_base(const struct stack *stack)
{
	return json_incref(stack->image) ?: json_pack("{ss}", "host", base_fingerprint());
}

static void begin(void)
{
	struct fault fault;

	if (saving.count == 0)
		return;

	int r = start_store();
	if (r < 0) {
		fault_errno(&fault, r, "Cannot start the store");
		conclude(NULL, &fault);
		return;
	}

	const json_t *params = saving.calls[0]->params;
	const struct stack *stack = &saving.session->stack;
	ask("save.prepare",
	    json_pack("{ss* sb so so}", "name", field_text(params, "name"), "replace",
		      field_is_true(params, "replace"), "layers", stack_snapshot_layers(stack),
		      "base", describe_base(stack)),
	    on_prepared);
}

void snapshot_create(struct peer_call *call, struct session *session)
{
	if (saving.count == SNAPSHOT_CALLS_MAX) {
		peer_fail(call, FAULT_CAPACITY,
			  "%d snapshots of this session are being saved already; wait for them.",
			  SNAPSHOT_CALLS_MAX);
		return;
	}
	saving.session = session;
	saving.calls[saving.count++] = call;
	if (saving.count == 1 && !saving.exit_watch)
		begin();
}

void snapshot_abort(void)
{
	if (saving.count > 0)
		dismiss_store();
	while (saving.count > 0)
		peer_fail(saving.calls[--saving.count], FAULT_SESSION_ENDED,
			  "The session ended before its snapshot was saved.");
}

void snapshot_finish(void)
{
	reap_store();
}
