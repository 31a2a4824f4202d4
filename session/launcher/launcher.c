#include "session/launcher/launcher.h"

#include <sys/random.h>
#include <sys/stat.h>

#include "common/folder.h"
#include "common/log.h"
#include "common/own.h"
#include "common/state.h"
#include "common/text.h"
#include "session/catalog.h"
#include "session/ending.h"
#include "session/handoff.h"
#include "session/identity.h"
#include "session/lease.h"
#include "session/storejob.h"
#include "session/template.h"
#include "session/tree.h"

#define TEMPLATES_DIR "templates"
#define TEMPLATE_NAME_BYTES 8
#define KEEPER_OPEN_FILES 1024

/* The manager may look and connect. Only we may change what the keepers will work in. */
static int admit_manager(const struct launcher *launcher, int fd)
{
	if (launcher->is_root && fchown(fd, 0, LAUNCH_UID_BASE) < 0)
		return -errno;
	return fchmod(fd, launcher->is_root ? 0750 : 0700) < 0 ? -errno : 0;
}

static int open_own_directory(int state_fd, const char *name, struct fault *fault)
{
	struct stat status;

	AUTO_CLOSE int fd = mkdirat(state_fd, name, 0700) < 0 && errno != EEXIST
				    ? -errno
				    : tree_open(state_fd, name);
	if (fd < 0 || fstat(fd, &status) < 0)
		return fault_errno(fault, fd < 0 ? fd : -errno,
				   "Cannot open %s/ in the state directory", name);
	if (status.st_uid != geteuid())
		return fault_set(fault, FAULT_FORBIDDEN,
				 "%s/ in the state directory belongs to another user; choose "
				 "another --state-dir.",
				 name);
	return take_fd(&fd);
}

static int open_for_manager(const struct launcher *launcher, int state_fd, const char *name,
			    int *ret_fd, struct fault *fault)
{
	AUTO_CLOSE int fd = open_own_directory(state_fd, name, fault);
	if (fd < 0)
		return fd;

	int r = admit_manager(launcher, fd);
	if (r < 0)
		return fault_errno(fault, r, "Cannot set the rights of %s/", name);
	*ret_fd = take_fd(&fd);
	return 0;
}

static int prepare_template(struct launcher *launcher, int state_fd, struct fault *fault)
{
	uint8_t random[TEMPLATE_NAME_BYTES];
	char name[2 * TEMPLATE_NAME_BYTES + 1];

	launcher->templates_fd = open_own_directory(state_fd, TEMPLATES_DIR, fault);
	if (launcher->templates_fd < 0)
		return launcher->templates_fd;
	lease_sweep(launcher->templates_fd, NULL, NULL);

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return fault_errno(fault, -errno, "Cannot get random bytes");
	text_hex(random, sizeof(random), name);

	/* A session's root has to pass through it. templates/ keeps everyone else out. */
	launcher->template_fd = lease_create(launcher->templates_fd, name, 0755);
	if (launcher->template_fd < 0)
		return fault_errno(fault, launcher->template_fd, "Cannot make a template");
	return template_build(launcher->template_fd, fault);
}

static bool has_any_controller(const struct cgroup *parent)
{
	for (size_t i = 0; i < CONTROLLER_COUNT; i++)
		if (parent->fds[i] >= 0)
			return true;
	return false;
}

int launcher_init(struct launcher *launcher, int state_fd, int data_fd, const char *cgroup_path,
		  struct fault *fault)
{
	*launcher = (struct launcher){
		.is_root = geteuid() == 0,
		.data_fd = data_fd,
		.sessions_fd = -1,
		.endings_fd = -1,
		.templates_fd = -1,
		.template_fd = -1,
	};
	for (enum program_id id = 0; id < PROGRAM_COUNT; id++)
		launcher->programs[id] = -1;

	hierarchy_init(&launcher->hierarchy, cgroup_path, getppid());
	if (cgroup_path && !has_any_controller(&launcher->hierarchy.parent))
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "--cgroup %s cannot be used; name a cgroup that exists, is "
				 "delegated to this user and holds no other process.",
				 cgroup_path);

	for (enum program_id id = 0; id < PROGRAM_COUNT; id++) {
		launcher->programs[id] = program_open(id, fault);
		if (launcher->programs[id] < 0)
			return launcher->programs[id];
	}

	/* So that it is ours, whoever first writes to it. Its users say what is wrong with it. */
	mkdirat(data_fd, CATALOG_DIR, 0700);

	int r = open_for_manager(launcher, state_fd, STATE_SESSIONS_DIR, &launcher->sessions_fd,
				 fault);
	if (r == 0)
		r = open_for_manager(launcher, state_fd, STATE_ENDINGS_DIR, &launcher->endings_fd,
				     fault);
	return r < 0 ? r : prepare_template(launcher, state_fd, fault);
}

void launcher_finish(struct launcher *launcher)
{
	close_fd(&launcher->template_fd);
	if (launcher->templates_fd >= 0)
		lease_sweep(launcher->templates_fd, NULL, NULL);
	close_fd(&launcher->templates_fd);
	close_fd(&launcher->sessions_fd);
	close_fd(&launcher->endings_fd);
	for (enum program_id id = 0; id < PROGRAM_COUNT; id++)
		close_fd(&launcher->programs[id]);
	hierarchy_finish(&launcher->hierarchy);
}

/* What is one keeper's alone. */
struct grant {
	const char *id;
	struct identity identity;
	int connection_fd;
	int directory_fd;
	int claim_fd;
};

static int exec_keeper(const struct launcher *launcher, const struct grant *grant)
{
	AUTO_FREE char *base = must_format("%u", grant->identity.base);
	const char *argv[KEEPER_ARGUMENT_OFFERS + FOLDER_OFFERS_MAX + 1] = {
		program_name(PROGRAM_KEEPER),
		grant->id,
		base,
		launcher->allows_gpu ? KEEPER_GPU : KEEPER_NO_GPU,
	};
	int fds[KEEPER_FD_COUNT] = {
		[STDIN_FILENO] = -1,
		[STDOUT_FILENO] = -1,
		[STDERR_FILENO] = STDERR_FILENO,
		[KEEPER_FD_MANAGER] = grant->connection_fd,
		[KEEPER_FD_DIRECTORY] = grant->directory_fd,
		[KEEPER_FD_TEMPLATE] = launcher->template_fd,
		[KEEPER_FD_CLAIM] = grant->claim_fd,
		[KEEPER_FD_DATA] = launcher->data_fd,
	};

	for (size_t i = 0; launcher->offers[i]; i++)
		argv[KEEPER_ARGUMENT_OFFERS + i] = launcher->offers[i];
	for (enum program_id id = PROGRAM_GUEST; id < PROGRAM_COUNT; id++)
		fds[keeper_program_fd(id)] = launcher->programs[id];
	for (size_t i = 0; i < CONTROLLER_COUNT; i++)
		fds[KEEPER_FD_CGROUPS + i] = launcher->hierarchy.parent.fds[i];

	if (setsid() < 0)
		return -errno;
	return program_exec(&(struct program_run){
		.program_fd = launcher->programs[PROGRAM_KEEPER],
		.argv = argv,
		.fds = fds,
		.fd_count = ARRAY_SIZE(fds),
		.open_files = KEEPER_OPEN_FILES,
		.shares_log = true,
	});
}

int launcher_spawn(const struct launcher *launcher, const char *id, int connection_fd,
		   struct fault *fault)
{
	struct identity identity = { 0 };

	AUTO_CLOSE int claim_fd = launcher->is_root ? identity_claim(&identity) : -1;
	if (launcher->is_root && claim_fd < 0)
		return fault_errno(fault, claim_fd, "Cannot claim host ids");

	/* The directory comes first and goes last, so it leads a sweep to everything else. */
	AUTO_CLOSE int directory_fd = lease_create(launcher->sessions_fd, id, 0700);
	int r = directory_fd < 0 ? directory_fd : admit_manager(launcher, directory_fd);
	if (r < 0)
		return fault_errno(fault, r, "Cannot make the session's directory");

	pid_t pid = spawn_fork();
	if (pid == 0) {
		const struct grant grant = { id, identity, connection_fd, directory_fd, claim_fd };

		log_set_session(id);
		log_errno(exec_keeper(launcher, &grant), "cannot run the keeper");
		_exit(EXIT_FAILURE);
	}
	return pid < 0 ? fault_errno(fault, pid, "Cannot start the keeper") : 0;
}

int launcher_spawn_store(const struct launcher *launcher, int connection_fd, struct fault *fault)
{
	pid_t pid = storejob_start(&(struct storejob){
		.verb = "serve",
		.program_fd = launcher->programs[PROGRAM_STORE],
		.data_fd = launcher->data_fd,
		.caller_fd = connection_fd,
	});

	return pid < 0 ? fault_errno(fault, pid, "Cannot start the store") : 0;
}

void launcher_collect(const struct launcher *launcher)
{
	storejob_collect(launcher->programs[PROGRAM_STORE], launcher->data_fd);
}

struct sweep {
	const struct launcher *launcher;
	bool has_released;
};

static int release_session(const char *id, void *context)
{
	struct sweep *sweep = context;

	ending_record(sweep->launcher->endings_fd, id, "crashed");

	int r = cgroup_remove(&sweep->launcher->hierarchy.parent, id);
	sweep->has_released |= r == 0;
	return r;
}

bool launcher_sweep(struct launcher *launcher)
{
	struct sweep sweep = { launcher, false };

	ending_prune(launcher->endings_fd);

	int remaining = lease_sweep(launcher->sessions_fd, release_session, &sweep);
	if (sweep.has_released)
		launcher_collect(launcher);
	return remaining > 0;
}
