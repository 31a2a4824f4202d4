/*
 * The manager: authenticates clients, checks their calls and routes them to sessions.
 *
 * It trusts its flags, its state directory, the launcher and the keepers. It trusts no client, and
 * nothing that a display, a proxy or a session sends. Started as root, it opens what it needs and
 * becomes a user of its own before it accepts a connection. By then it can run no program.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <uv.h>

#include "common/log.h"
#include "common/option.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/state.h"
#include "manager/admission.h"
#include "manager/base.h"
#include "manager/budget.h"
#include "manager/drain.h"
#include "manager/filter.h"
#include "manager/fleet.h"
#include "manager/launcher.h"
#include "manager/listeners.h"
#include "manager/method.h"
#include "manager/metrics.h"
#include "manager/notify.h"
#include "manager/pool.h"
#include "manager/recordings.h"
#include "manager/registry.h"
#include "manager/scope.h"
#include "manager/server.h"
#include "manager/signin.h"
#include "manager/statedir.h"
#include "manager/store.h"
#include "manager/stranger.h"

#define SHUTDOWN_TIMEOUT_MS 60000

/* For the event `ended` of the last session to be written to its subscribers. */
#define LAST_MESSAGES_MS 20
#define OPEN_FILES_MAX 65536

struct manager {
	struct config config;
	struct statedir state;
	struct route_policy policy;
	char *token;
	struct listeners listeners;
	int sessions_fd, endings_fd;

	struct signal_watch *signals[3];
	struct signal_watch *drain_signal;
	struct timer *shutdown_timer;
	int exit_status;
};

/* A session takes up to five descriptors here, and each of its clients one or two more. */
static size_t raise_open_files_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return OPEN_FILES_MAX;
	limit.rlim_cur = MIN(limit.rlim_max, OPEN_FILES_MAX);
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

/* Clients get a little over half of the descriptors at most, and sessions the rest. */
static void set_budget(const struct config *config)
{
	size_t connections = MIN(raise_open_files_limit() / 4, BUDGET_CONNECTIONS_MAX);

	budget_init(connections, config->client_memory_mb * MIB);
	stranger_set_max(connections / 4);
}

static int give_up_privileges(const struct launch_ready *user, struct fault *fault)
{
	int r = geteuid() == 0 ? spawn_become(user->uid, user->gid) : 0;

	if (r == 0 && (chdir("/") < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0))
		r = -errno;
	if (r < 0)
		return fault_errno(fault, r, "Cannot give up root");

	r = filter_load();
	return r < 0 ? fault_errno(fault, r, "Cannot load the manager's seccomp filter") : 0;
}

static int open_state(struct manager *m, struct fault *fault)
{
	return statedir_init(&m->state, m->config.state_dir, fault)
		?: launcher_check_proxy_flags(&m->config, fault)
		?: statedir_load_token(&m->state, &m->token, fault)
		?: statedir_share_token(&m->state, m->config.token_group, fault);
}

static int open_everything(struct manager *m, struct fault *fault)
{
	struct launch_ready user;

	set_budget(&m->config);
	fleet_init(m->config.node);

	/* Secrets pass through this process, and a core file would put them on a disk. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });

	int r = open_state(m, fault) ?: assets_load(fault) ?: listeners_init(&m->listeners, &m->config, fault);
	if (r < 0)
		return r;

	AUTO_CLOSE int data_fd = statedir_open_data(&m->state, m->config.data_dir, fault);
	if (data_fd < 0)
		return data_fd;

	r = launcher_start(&m->config, m->state.fd, data_fd, &user, fault)
		    ?: recordings_init(data_fd, &user, fault);
	if (r < 0)
		return r;

	m->sessions_fd = statedir_open(&m->state, STATE_SESSIONS_DIR, fault);
	if (m->sessions_fd < 0)
		return m->sessions_fd;
	m->endings_fd = statedir_open(&m->state, STATE_ENDINGS_DIR, fault);
	if (m->endings_fd < 0)
		return m->endings_fd;

	r = filter_load_early();
	if (r < 0)
		return fault_errno(fault, r, "Cannot load the manager's seccomp filter");

	base_init(&user);
	notify_init();
	signin_init(m->token);
	m->policy = (struct route_policy){ m->token, m->config.allow_origins, &m->config.public_url,
					   m->listeners.tls_url };
	return server_init(&m->policy, fault)
		       ?: statedir_publish_url(&m->state, m->listeners.local_url, fault)
		       ?: give_up_privileges(&user, fault);
}

static void on_stopped(void *context)
{
	(void)context;
	loop_stop();
}

static void on_sessions_gone(void *context)
{
	struct manager *m = context;

	timer_start(m->shutdown_timer, LAST_MESSAGES_MS);
}

/* A second signal does not wait: the keepers finish by themselves. */
static void on_signal(void *context)
{
	struct manager *m = context;

	drain_finish();
	if (m->config.keep_sessions || m->shutdown_timer) {
		loop_stop();
		return;
	}
	m->shutdown_timer = timer_new(on_stopped, m);
	timer_start(m->shutdown_timer, SHUTDOWN_TIMEOUT_MS);
	admission_finish();
	pool_finish();
	registry_end_all(on_sessions_gone, m);
}

static void on_drain_signal(void *context)
{
	(void)context;
	drain_begin(0);
}

/* Without root we cannot start another, so a supervisor has to start us again. */
static void on_launcher_exit(void *context)
{
	struct manager *m = context;

	log_line("The launcher has died. The sessions run on: start deskbox serve again.");
	m->exit_status = EXIT_FAILURE;
	loop_stop();
}

static void on_sessions_found(void *context)
{
	struct manager *m = context;

	admission_init();
	pool_init(m->config.pool);
	server_accept(m->listeners.plain_fd, m->listeners.tls_fd);
	listeners_warn(&m->listeners, &m->config);
	log_announce("listening on %s", m->listeners.url);
	notify_ready();
}

static void serve(struct manager *m)
{
	static const int numbers[ARRAY_SIZE(m->signals)] = { SIGINT, SIGTERM, SIGHUP };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction inherited;

		/* Under nohup, a hang-up stays ignored. */
		sigaction(numbers[i], NULL, &inherited);
		if (numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
			m->signals[i] = signal_watch_new(numbers[i], on_signal, m);
	}
	metrics_init();
	drain_init(m->config.drain_timeout_s, on_signal, m);
	m->drain_signal = signal_watch_new(SIGUSR1, on_drain_signal, NULL);
	launcher_watch(on_launcher_exit, m);
	registry_init(&m->config, take_fd(&m->sessions_fd), take_fd(&m->endings_fd),
		      on_sessions_found, m);
	loop_run();
}

static void close_everything(struct manager *m)
{
	drain_finish();
	admission_finish();
	pool_finish();
	registry_finish();
	store_finish();
	launcher_stop();
	server_stop();
	timer_free(m->shutdown_timer);
	signal_watch_free(m->drain_signal);
	for (size_t i = 0; i < ARRAY_SIZE(m->signals); i++)
		signal_watch_free(m->signals[i]);

	/* Once for a loop_stop that may be pending, and once until every handle has closed. */
	uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	loop_run();
	server_finish();
	uv_loop_close(uv_default_loop());

	metrics_finish();
	recordings_finish();
	statedir_finish(&m->state);
	listeners_finish(&m->listeners);
	close_fd(&m->sessions_fd);
	close_fd(&m->endings_fd);
	assets_free();
	free(m->token);
}

static int run(struct manager *m)
{
	struct fault fault = { .kind = FAULT_INTERNAL };

	int r = open_everything(m, &fault);
	if (r == 0)
		serve(m);
	else if (r != -ECANCELED)
		log_line("%s", fault.message);
	close_everything(m);
	if (r == 0)
		return m->exit_status;

	/* A supervisor should not try again what only a person can mend. */
	return fault.kind == FAULT_INVALID_PARAMS || fault.kind == FAULT_INVALID_PATH
		       ? EXIT_USAGE
		       : EXIT_FAILURE;
}

static int print_api(void)
{
	AUTO_JSON json_t *api = method_describe_all();

	json_dumpf(api, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	return putchar('\n') == EOF ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct manager m = { .listeners = LISTENERS_NONE, .sessions_fd = -1, .endings_fd = -1 };
	struct fault fault;
	int status = EXIT_SUCCESS;

	/* Before any other thread makes an object. */
	json_object_seed(0);

	if (config_serves_in_own_cgroup(argv + (argc > 0)))
		scope_enter(argv + (argc > 0));

	int r = config_parse(&m.config, argv + (argc > 0), &fault);
	log_open(m.config.logs_json);
	if (r < 0) {
		log_line("%s", fault.message);
		status = EXIT_USAGE;
	} else if (m.config.help) {
		config_print_help(stdout);
	} else {
		status = m.config.print_api ? print_api() : run(&m);
	}
	config_finish(&m.config);
	return status;
}
