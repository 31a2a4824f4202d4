#include "session/check.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include "common/own.h"
#include "common/spawn.h"
#include "session/probe.h"
#include "session/trial.h"
#include "session/volume.h"

#define CONTAINER_FIX "in a container, give it the rights that docs/docker.md lists."

#define PROGRAM(name_, package, script_)                                                          \
	{                                                                                         \
		.name = (name_), .required = true, .needs_sandbox = true, .quick = probe_program, \
		.thorough = trial_script, .subject = (name_), .script = (script_),                \
		.is_desktop = true,                                                               \
		.fix = "Run `deskbox setup`, or on Debian `sudo apt-get install " package "`.",   \
	}

#define LIMIT(name_, subject_)                                                   \
	{                                                                        \
		.name = (name_), .thorough = trial_limit, .subject = (subject_), \
		.fix = CHECK_CGROUP_FIX                                          \
	}

const struct check checks[] = {
	{
		.name = "kernel",
		.required = true,
		.sandbox_needs = true,
		.quick = probe_kernel,
		.fix = "Use Linux 5.12 or later; " CONTAINER_FIX,
	},
	{
		.name = "user namespaces",
		.required = true,
		.sandbox_needs = true,
		.quick = probe_user_namespaces,
		.fix = "Where AppArmor limits them, as on Ubuntu, run `deskbox setup`. Otherwise "
		       "enable them with `sudo sysctl user.max_user_namespaces=15000`, and where "
		       "it exists kernel.unprivileged_userns_clone=1; " CONTAINER_FIX,
	},
	{
		.name = "host ids",
		.required = true,
		.sandbox_needs = true,
		.quick = probe_host_ids,
		.fix = "Run deskbox as an ordinary user, or as a root that has CAP_SYS_ADMIN and "
		       "all of the host's ids.",
	},
	{
		.name = "other namespaces",
		.required = true,
		.sandbox_needs = true,
		.quick = probe_namespaces,
		.fix = "Raise each limit in /proc/sys/user that is 0; " CONTAINER_FIX,
	},
	{
		.name = "overlayfs",
		.required = true,
		.sandbox_needs = true,
		.quick = probe_overlay,
		.fix = "Load it with `sudo modprobe overlay`.",
	},
	{
		.name = "veth",
		.required = true,
		.quick = probe_veth,
		.fix = "Load it with `sudo modprobe veth`; root in a container also needs "
		       "CAP_NET_ADMIN.",
	},
	{
		.name = "seccomp",
		.required = true,
		.sandbox_needs = true,
		.quick = probe_seccomp,
		.fix = "Use a kernel built with CONFIG_SECCOMP_FILTER.",
	},
	{
		.name = "merged /usr",
		.required = true,
		.sandbox_needs = true,
		.quick = probe_merged_usr,
		.fix = "Merge them: `sudo apt-get install usrmerge`.",
	},
	{
		.name = "deskbox's programs",
		.required = true,
		.thorough = probe_own_programs,
		.fix = "Run `make`, or install deskbox again.",
	},
	{
		.name = "a whole sandbox",
		.required = true,
		.sandbox_needs = true,
		.needs_sandbox = true,
		.thorough = trial_script,
		.subject = "bash",
		.script = "echo >/tmp/file && echo >/etc/file",
		.fix = "Keep the state directory on a local file system outside /usr, and for an "
		       "ordinary user have nothing mounted below /usr; " CONTAINER_FIX,
	},
	PROGRAM("Xvfb", "xvfb x11-xkb-utils xkb-data", "read -r _ < <(Xvfb -displayfd 1)"),
	PROGRAM("jwm", "jwm", "jwm -v"),
	/* It does nothing without a display, not even --version, but by then it has loaded. */
	PROGRAM("lxterminal", "lxterminal", "lxterminal --version || test $? = 1"),
	PROGRAM("chromium", "chromium",
		"chromium --headless --disable-gpu --dump-dom 'data:,works' | grep -q works"),
	{
		.name = CHECK_ID_MAPPING,
		.needs_sandbox = true,
		.thorough = trial_id_mapping,
		.fix = "Start deskbox as root on Linux 5.19 or later, with /usr and the state "
		       "directory on ext4, XFS or Btrfs.",
	},
	{
		.name = "disks beyond memory",
		.needs_sandbox = true,
		.thorough = trial_volume,
		.fix = VOLUME_FIX,
	},
	LIMIT("memory limit", "memory_mb"),
	LIMIT("CPU limit", "cpus"),
	LIMIT("process limit", "pids"),
	{ 0 },
};

static int run_in_child(check_fn *run, const struct check *check,
			const struct check_context *context, struct fault *shared)
{
	int status;

	fault_format(shared, FAULT_INTERNAL, "The process that tried it was killed.");

	pid_t pid = spawn_fork();
	if (pid == 0)
		_exit(run(check, context, shared) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return fault_errno(shared, pid < 0 ? pid : -errno, "Cannot start a process");
	return status == 0 ? 0 : -EOPNOTSUPP;
}

int check_run(const struct check *check, const struct check_context *context, bool thorough,
	      struct fault *fault)
{
	struct fault *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return fault_errno(fault, -errno, "Cannot get memory");

	int r = check->quick ? run_in_child(check->quick, check, context, shared) : 0;
	if (r == 0 && thorough && check->thorough)
		r = run_in_child(check->thorough, check, context, shared);
	if (r < 0)
		*fault = *shared;
	munmap(shared, sizeof(*shared));
	return r;
}

int check_host_desktop(struct fault *fault)
{
	const struct check_context context = { .template_fd = -1 };
	int r = 0;

	for (const struct check *check = checks; check->name && r == 0; check++)
		r = check->is_desktop ? check->quick(check, &context, fault) : 0;
	return r;
}
