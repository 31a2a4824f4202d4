#include "session/session.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/own.h"
#include "common/unix.h"
#include "common/worker.h"
#include "session/broker.h"
#include "session/freezer.h"
#include "session/handoff.h"
#include "session/lease.h"
#include "session/network.h"
#include "session/relay.h"
#include "session/storejob.h"
#include "session/supervisor.h"
#include "session/tree.h"

/* The display's is what select can handle, which libvncserver uses. */
#define GUEST_OPEN_FILES 8192
#define PROXY_OPEN_FILES 8192
#define DISPLAY_OPEN_FILES 1024

static const char *const socket_names[SOCKET_COUNT] = {
	[SOCKET_KEEPER] = "keeper",   [SOCKET_GUEST] = "guest", [SOCKET_PROXY] = "proxy",
	[SOCKET_DISPLAY] = "display", [SOCKET_PAGE] = "page",
};

void session_init(struct session *session, const char *id, struct identity identity)
{
	struct stat status;

	*session = (struct session){
		.id = id,
		.identity = identity,
		.cgroup_parent = CGROUP_EMPTY,
		.cgroup = CGROUP_EMPTY,
		.stack = STACK_EMPTY,
		.sandbox = SANDBOX_EMPTY,
		.stopper = PROCESS_EMPTY,
	};
	for (size_t i = 0; i < SOCKET_COUNT; i++)
		session->listeners[i] = -1;
	for (int i = 0; i < CONTROLLER_COUNT; i++)
		if (fstat(KEEPER_FD_CGROUPS + i, &status) == 0 && S_ISDIR(status.st_mode))
			session->cgroup_parent.fds[i] = KEEPER_FD_CGROUPS + i;
}

static int listen_for_manager(const struct session *session, const char *name)
{
	AUTO_CLOSE int fd = unix_listen(KEEPER_FD_DIRECTORY, name);
	if (fd < 0)
		return fd;
	if (fchmodat(KEEPER_FD_DIRECTORY, name, 0600, 0) < 0)
		return -errno;
	if (identity_has_block(&session->identity) &&
	    fchownat(KEEPER_FD_DIRECTORY, name, LAUNCH_UID_BASE, LAUNCH_UID_BASE, 0) < 0)
		return -errno;
	return take_fd(&fd);
}

static int open_sockets(struct session *session, size_t count, struct fault *fault)
{
	for (size_t i = 0; i < count; i++) {
		int fd = listen_for_manager(session, socket_names[i]);
		if (fd < 0)
			return fault_errno(fault, fd, "Cannot make the session's socket \"%s\"",
					   socket_names[i]);
		session->listeners[i] = fd;
	}
	return 0;
}

/*
 * With no block of ids the session's user owns the launcher's copy, and could take its execute bit
 * away from all other sessions. So it gets a copy of its own.
 */
static int unshare_program(const struct session *session, enum program_id id)
{
	if (identity_has_block(&session->identity))
		return 0;

	AUTO_CLOSE int copy = program_seal(keeper_program_fd(id), program_name(id));
	if (copy < 0)
		return copy;
	return dup3(copy, keeper_program_fd(id), O_CLOEXEC) < 0 ? -errno : 0;
}

static int start_guest(struct session *session, bool has_screen, struct fault *fault)
{
	int r = unshare_program(session, PROGRAM_GUEST);
	if (r == 0 && has_screen)
		r = unshare_program(session, PROGRAM_PAGE);
	if (r == 0)
		r = relay_new(&session->guest_relay, "guest");
	if (r < 0)
		return fault_errno(fault, r, "Cannot prepare the session's first process");

	const int fds[] = {
		[STDIN_FILENO] = -1,
		[STDOUT_FILENO] = -1,
		[STDERR_FILENO] = relay_input(session->guest_relay),
		[WORKER_FD_LISTENER] = session->listeners[SOCKET_GUEST],
		[GUEST_FD_PAGE_LISTENER] = session->listeners[SOCKET_PAGE],
		[GUEST_FD_PAGE_PROGRAM] = has_screen ? keeper_program_fd(PROGRAM_PAGE) : -1,
		[GUEST_FD_ORIGINAL] = -1,
	};
	const struct sandbox_spec spec = {
		.identity = &session->identity,
		.template_fd = KEEPER_FD_TEMPLATE,
		.cgroup = &session->cgroup,
		.rootfs.disk = quota_disk(&session->quota),
		.rootfs.disk_places = { KEEPER_FD_DATA, KEEPER_FD_DIRECTORY },
		.rootfs.gpu = session->gpu,
		.rootfs.stack = &session->stack,
		.rootfs.shares = session->shares,
		.browser = has_screen,
		.original_at = GUEST_FD_ORIGINAL,
		.run.program_fd = keeper_program_fd(PROGRAM_GUEST),
		.run.argv = (const char *const[]){ program_name(PROGRAM_GUEST), NULL },
		.run.fds = fds,
		.run.fd_count = ARRAY_SIZE(fds),
		.run.open_files = GUEST_OPEN_FILES,
	};
	return sandbox_start(&session->sandbox, &spec, fault);
}

static int start_worker(struct supervisor **ret, struct session *session, enum program_id id,
			struct fault *fault)
{
	bool is_display = id == PROGRAM_DISPLAY;
	enum session_socket socket = is_display ? SOCKET_DISPLAY : SOCKET_PROXY;
	const struct supervisor_spec spec = {
		.name = socket_names[socket],
		.program_name = program_name(id),
		.program_fd = keeper_program_fd(id),
		.listener_fd = session->listeners[socket],
		.open_files = is_display ? DISPLAY_OPEN_FILES : PROXY_OPEN_FILES,
		.identity = &session->identity,
		.methods = is_display ? broker_display_methods : broker_proxy_methods,
		.context = session,
	};

	int r = supervisor_new(ret, &spec);
	return r < 0 ? fault_errno(fault, r, "Cannot start the session's %s", spec.name) : 0;
}

int session_start(struct session *session, bool has_screen, struct fault *fault)
{
	const json_t *image = session->stack.image;

	/* Ours would hide it, and the image's programs would be left without their settings. */
	if (image && stack_image_check_directory(&session->stack, "/etc") == -ENOTDIR)
		return fault_set(
			fault, FAULT_UNSUPPORTED,
			"In the image \"%s\", /etc is a link or a file: make it a directory.",
			field_text(image, "image"));

	int r = cgroup_create(&session->cgroup, &session->cgroup_parent, session->id);
	if (r < 0)
		return fault_errno(fault, r, "Cannot make the session's cgroup");

	if (session->background)
		session->background = cgroup_set_background(&session->cgroup, true) == 0;

	r = quota_enforce(&session->quota, &session->cgroup, fault);
	if (r == 0)
		r = open_sockets(session, has_screen ? SOCKET_COUNT : SOCKET_DISPLAY, fault);
	if (r == 0)
		r = start_guest(session, has_screen, fault);
	if (r == 0)
		r = start_worker(&session->proxy, session, PROGRAM_PROXY, fault);
	if (r == 0 && has_screen)
		r = start_worker(&session->display, session, PROGRAM_DISPLAY, fault);
	if (r == 0)
		r = network_new(&session->network, session->sandbox.network_fd, fault);
	return r < 0 ? r : sandbox_await(&session->sandbox, fault);
}

/* The launcher may be long gone, so whoever is the last to use a template removes it. */
static void release_template(void)
{
	AUTO_CLOSE int templates_fd = tree_open(KEEPER_FD_TEMPLATE, "..");

	close(KEEPER_FD_TEMPLATE);
	if (templates_fd >= 0 && chdir("/") == 0)
		lease_sweep(templates_fd, NULL, NULL);
}

/* In this order: whoever deletes the name after our look finds the layers free. */
static void release_stack(struct stack *stack)
{
	stack_release(stack);
	if (!stack_is_current(stack))
		storejob_collect(keeper_program_fd(PROGRAM_STORE), KEEPER_FD_DATA);
	stack_finish(stack);
}

int session_finish(struct session *session)
{
	if (session->is_paused) {
		pidfd_send_signal(session->sandbox.process.pidfd, SIGKILL, NULL, 0);
		(void)freezer_thaw(session->cgroup.fds[CONTROLLER_FREEZER]);
	}
	supervisor_free(take_ptr(&session->display));
	supervisor_free(take_ptr(&session->proxy));
	network_free(take_ptr(&session->network));
	sandbox_finish(&session->sandbox);
	relay_free(take_ptr(&session->guest_relay));
	for (size_t i = 0; i < SOCKET_COUNT; i++)
		close_fd(&session->listeners[i]);
	gpu_finish(&session->gpu);
	release_template();
	release_stack(&session->stack);

	cgroup_finish(&session->cgroup);
	int r = cgroup_remove(&session->cgroup_parent, session->id);
	if (r < 0)
		return r;

	AUTO_CLOSE int sessions_fd = tree_open(KEEPER_FD_DIRECTORY, "..");
	return sessions_fd < 0 ? sessions_fd : tree_remove(sessions_fd, session->id);
}
