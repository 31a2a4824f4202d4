#include "session/trial.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "common/own.h"
#include "common/text.h"
#include "session/sandbox.h"
#include "session/stage.h"
#include "session/tree.h"
#include "session/volume.h"

#define TRIAL_TIMEOUT_S 60
#define TRIAL_DISK_MB 256
#define TRIAL_OPEN_FILES 1024
#define TRIAL_MEMORY_BYTES (1024 * MIB)
#define TRIAL_PIDS 64
#define TRIAL_CPUS 0.1

/* As much as a pipe holds. Past that a script's complaints are dropped, and do not block it. */
#define COMPLAINTS_MAX (64 * KIB)

/* An image's own, since the host's may need a newer C library. */
static int open_bash(const struct stack *image)
{
	AUTO_CLOSE int root_fd = image ? layer_open_files(&image->catalog, image->layers[0].id)
				       : tree_open(AT_FDCWD, "/");
	AUTO_CLOSE int bin_fd = root_fd < 0 ? root_fd : tree_open_beneath(root_fd, "usr/bin");
	if (bin_fd < 0)
		return bin_fd;

	int flags = O_RDONLY | O_CLOEXEC | (image ? O_NOFOLLOW | O_NONBLOCK : 0);
	AUTO_CLOSE int fd = openat(bin_fd, "bash", flags);
	return fd < 0 ? -errno : program_seal(fd, "bash");
}

static int start_bash(struct sandbox *ret, const struct check_context *context, const char *script,
		      bool as_agent, int stderr_fd, struct fault *fault)
{
	AUTO_FREE char *line = must_format("export HOME=" AGENT_HOME " PATH=/usr/bin; %s", script);
	AUTO_CLOSE int bash_fd = open_bash(context->image);
	if (bash_fd < 0)
		return fault_errno(fault, bash_fd, "Cannot open /usr/bin/bash");

	const int fds[] = { -1, -1, stderr_fd };
	const struct sandbox_spec spec = {
		.identity = &context->identity,
		.template_fd = context->template_fd,
		.rootfs.disk.memory_mb = TRIAL_DISK_MB,
		.rootfs.stack = context->image,
		.browser = true,
		.as_agent = as_agent,
		.run.program_fd = bash_fd,
		.run.argv = (const char *const[]){ "bash", "-c", line, NULL },
		.run.fds = fds,
		.run.fd_count = ARRAY_SIZE(fds),
		.run.open_files = TRIAL_OPEN_FILES,
	};

	int r = sandbox_start(ret, &spec, fault) ?: sandbox_await(ret, fault);
	if (r < 0)
		sandbox_finish(ret);
	return r;
}

static int blame(const struct check *check, int code, int stderr_fd, struct fault *fault)
{
	AUTO_FREE char *text = must_alloc(COMPLAINTS_MAX + 1);

	for (ssize_t n = read(stderr_fd, text, COMPLAINTS_MAX); n > 0 && text[n - 1] == '\n'; n--)
		text[n - 1] = '\0';

	const char *last_break = strrchr(text, '\n');
	return fault_set(fault, FAULT_UNSUPPORTED, "%s fails in a sandbox with status %d (%.300s).",
			 check->subject, code,
			 last_break ? last_break + 1
			 : *text    ? text
				    : "no message");
}

int trial_script(const struct check *check, const struct check_context *context,
		 struct fault *fault)
{
	struct sandbox sandbox = SANDBOX_EMPTY;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return fault_errno(fault, -errno, "Cannot make a pipe");

	/* The desktop's programs run as agent, and bash itself as the guest does. */
	AUTO_CLOSE int output_fd = ends[0];
	AUTO_CLOSE int input_fd = ends[1];
	int r = start_bash(&sandbox, context, check->script, !text_equal(check->subject, "bash"),
			   input_fd, fault);
	if (r < 0)
		return r;

	bool in_time = process_await(&sandbox.process, TRIAL_TIMEOUT_S);
	int code = process_finish(&sandbox.process);
	sandbox_finish(&sandbox);

	if (!in_time)
		return fault_set(fault, FAULT_TIMEOUT,
				 "%s did not finish in a sandbox within %d s.", check->subject,
				 TRIAL_TIMEOUT_S);
	return code == 0 ? 0 : blame(check, code, output_fd, fault);
}

int trial_id_mapping(const struct check *check, const struct check_context *context,
		     struct fault *fault)
{
	struct sandbox sandbox = SANDBOX_EMPTY;

	(void)check;
	if (!identity_has_block(&context->identity))
		return fault_set(fault, FAULT_UNSUPPORTED, "Only root can id-map a mount.");

	int r = start_bash(&sandbox, context, "exit", false, -1, fault);
	if (r < 0)
		return r;

	bool id_mapped = sandbox.rootfs.id_mapped;
	sandbox_finish(&sandbox);
	if (!id_mapped)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The kernel cannot id-map /usr or the state directory.");
	return 0;
}

/* In a file in memory, since the doctor's scratch directory need not be where the data will be. */
int trial_volume(const struct check *check, const struct check_context *context,
		 struct fault *fault)
{
	(void)check;
	if (!identity_has_block(&context->identity))
		return fault_set(fault, FAULT_UNSUPPORTED, "Only root can mount a loop device.");

	int r = fchdir(context->template_fd) < 0 ? -errno
						 : identity_enter_workshop(&context->identity);
	if (r < 0)
		return fault_errno(fault, r, "Cannot make a mount namespace");

	AUTO_CLOSE int fd = memfd_create("volume", MFD_CLOEXEC);
	if (fd < 0)
		return fault_errno(fault, -errno, "Cannot make a file in memory");
	return volume_mount(fd, TRIAL_DISK_MB, STAGE, fault);
}

static int set_limit(const struct cgroup *cgroup, const char *name)
{
	if (text_equal(name, "memory_mb"))
		return cgroup_limit_memory(cgroup, TRIAL_MEMORY_BYTES);
	if (text_equal(name, "pids"))
		return cgroup_limit_pids(cgroup, TRIAL_PIDS);
	return cgroup_limit_cpus(cgroup, TRIAL_CPUS);
}

int trial_limit(const struct check *check, const struct check_context *context, struct fault *fault)
{
	AUTO_FREE char *id = must_format("doctor-%d", getpid());
	struct cgroup cgroup = CGROUP_EMPTY;

	int r = cgroup_create(&cgroup, context->cgroup_parent, id);
	if (r == 0)
		r = set_limit(&cgroup, check->subject);
	cgroup_finish(&cgroup);
	cgroup_remove(context->cgroup_parent, id);

	if (r == -EOPNOTSUPP)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "deskbox has no cgroup in which to enforce %s.", check->subject);
	return r < 0 ? fault_errno(fault, r, "Cannot enforce %s", check->subject) : 0;
}
