/*
 * The launcher starts a keeper or a store for each request of the manager, and sweeps up after dead
 * keepers.
 *
 * It stays root if the manager was started as root, so it takes nothing from the manager but a
 * session's id and a socket to pass on. It never reads from the network or from a session.
 */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/field.h"
#include "common/launch.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/option.h"
#include "common/own.h"
#include "common/unix.h"
#include "session/check.h"
#include "session/launcher/choice.h"
#include "session/launcher/launcher.h"
#include "session/launcher/standby.h"
#include "session/offer.h"
#include "session/tree.h"

/* Keepers of an earlier launcher are not our children, so only looking finds them dead. */
#define SWEEP_INTERVAL_MS 5000
#define SWEEP_RETRY_MS 200

/* At start and exit: how long to wait for processes that are on their way out. */
#define SETTLE_MAX_MS 3000
#define SETTLE_STEP_MS 5

static const struct option_spec options[] = {
	{ "image", 0, OPTION_TEXT, "NAME", "The image of sessions that name none." },
	{ "cgroup", 0, OPTION_TEXT, "PATH", "Make the sessions' cgroups beneath this one." },
	{ "allow-gpu", 0, OPTION_FLAG, NULL, "Let sessions ask for the GPUs." },
	{ "share", 0, OPTION_LIST, "NAME=DIR", "A directory that sessions may ask for." },
	{ 0 },
};

static struct launcher launcher;
static struct timer *sweep_timer;

static void warn_of_missing_limits(const struct cgroup *parent)
{
	const char *memory = parent->fds[CONTROLLER_MEMORY] < 0 ? " memory_mb" : "";
	const char *cpus = parent->fds[CONTROLLER_CPU] < 0 ? " cpus" : "";
	const char *pids = parent->fds[CONTROLLER_PIDS] < 0 ? " pids" : "";

	if (*memory || *cpus || *pids)
		log_warning("with no cgroup to use, these limits are not enforced:%s%s%s. %s",
			    memory, cpus, pids, CHECK_CGROUP_FIX);
}

static void on_sweep(void *context)
{
	(void)context;
	timer_start(sweep_timer, launcher_sweep(&launcher) ? SWEEP_RETRY_MS : SWEEP_INTERVAL_MS);
}

/* A keeper that exits with 0 has removed everything itself. */
static void on_child(void *context)
{
	int status;

	(void)context;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		standby_note_exit(pid);
		if (status != 0)
			timer_start(sweep_timer, 0);
	}
}

static void on_request(void *context, int events)
{
	/* With room for a byte too many, so that a longer message shows. */
	struct {
		struct launch_request request;
		char excess;
	} message;
	AUTO_CLOSE int connection_fd = -1;
	struct fault fault;

	(void)context;
	(void)events;

	ssize_t n = unix_receive(LAUNCHER_FD_MANAGER, &message, sizeof(message), &connection_fd);
	if (n == -EAGAIN)
		return;
	if (n <= 0) {
		loop_stop();
	} else if (n != sizeof(message.request) || connection_fd < 0 ||
		   (message.request.id[0] && !launch_id_is_valid(message.request.id))) {
		log_line("the launcher got a malformed request");
	} else if (!message.request.id[0]) {
		if (launcher_spawn_store(&launcher, connection_fd, &fault) < 0)
			log_line("%s", fault.message);
	} else if (launcher_spawn(&launcher, message.request.id, connection_fd, &fault) < 0) {
		log_session(LOG_LEVEL_ERROR, message.request.id, "%s", fault.message);
		timer_start(sweep_timer, 0);
	}
}

static void on_terminate(void *context)
{
	(void)context;
	loop_stop();
}

/* With no session left, any child is about to exit, and until then it occupies our cgroup. */
static bool children_are_leaving(void)
{
	pid_t pid;

	while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
		;
	return pid == 0 && tree_check_empty(launcher.sessions_fd) == 0;
}

static void settle(void)
{
	uint64_t deadline_ms = loop_now_ms() + SETTLE_MAX_MS;

	while ((launcher_sweep(&launcher) || children_are_leaving()) && loop_now_ms() < deadline_ms)
		poll(NULL, 0, SETTLE_STEP_MS);
}

static int serve(struct launch_ready *ready)
{
	ready->uid = launcher.is_root ? LAUNCH_UID_BASE : geteuid();
	ready->gid = launcher.is_root ? LAUNCH_UID_BASE : getegid();

	warn_of_missing_limits(&launcher.hierarchy.parent);
	settle();
	launcher_collect(&launcher);

	AUTO_CLOSE int memory_fd = hierarchy_open_memory(&launcher.hierarchy);
	ssize_t n = unix_send(LAUNCHER_FD_MANAGER, &(struct iovec){ ready, sizeof(*ready) }, 1,
			      memory_fd);
	if (n < 0)
		return log_errno((int)n, "the launcher cannot reach the manager");

	struct watch *requests = watch_new(LAUNCHER_FD_MANAGER, WATCH_READ, on_request, NULL);
	if (!requests)
		return log_errno(-ENOMEM, "the launcher cannot listen to the manager");

	struct signal_watch *children = signal_watch_new(SIGCHLD, on_child, NULL);
	struct signal_watch *terminate = signal_watch_new(SIGTERM, on_terminate, NULL);
	sweep_timer = timer_new(on_sweep, NULL);
	timer_start(sweep_timer, SWEEP_INTERVAL_MS);
	standby_init(on_sweep, NULL);
	loop_run();
	standby_finish();
	settle();

	timer_free(sweep_timer);
	signal_watch_free(terminate);
	signal_watch_free(children);
	watch_free(requests);
	return 0;
}

int main(int argc, char **argv)
{
	AUTO_JSON json_t *values = NULL;
	AUTO_JSON json_t *words = NULL;
	struct fault fault;
	__attribute__((cleanup(offers_finish))) struct offers offers = { 0 };
	struct launch_ready ready = { 0 };
	struct stat manager;

	log_inherit("launcher");
	if (argc < 1 || option_parse(options, argv + 1, false, &values, &words, &fault) < 0 ||
	    fstat(LAUNCHER_FD_MANAGER, &manager) < 0 || !S_ISSOCK(manager.st_mode)) {
		log_line("this program is started by `deskbox serve`, not by hand");
		return EXIT_FAILURE;
	}

	/* Out of reach of Ctrl-C at the manager's terminal, and heir to a killed keeper's children.
	 */
	setsid();
	prctl(PR_SET_NAME, "deskbox-launcher", 0, 0, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	signal(SIGCHLD, SIG_DFL);
	close_range(LAUNCHER_FD_MANAGER, ~0U, CLOSE_RANGE_CLOEXEC);
	umask(022);
	if (offers_init(&offers, json_object_get(values, "share"), LAUNCHER_FD_STATE,
			LAUNCHER_FD_DATA, &fault) < 0) {
		log_line("%s", fault.message);
		return EXIT_USAGE;
	}
	if (chdir("/") < 0)
		return EXIT_FAILURE;

	int r = choice_make(&ready, LAUNCHER_FD_DATA, field_text(values, "image"));
	if (r < 0)
		return r == -ENOENT ? EXIT_USAGE : EXIT_FAILURE;

	r = launcher_init(&launcher, LAUNCHER_FD_STATE, LAUNCHER_FD_DATA,
			  field_text(values, "cgroup"), &fault);
	launcher.allows_gpu = field_is_true(values, "allow-gpu");
	launcher.offers = offers.list;
	if (r < 0)
		log_line("%s", fault.message);
	else
		r = serve(&ready);
	launcher_finish(&launcher);
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
