/*
 * The unpacker reads one archive for deskbox-store, and tells it what is inside: session/parcel.h.
 *
 * It trusts its arguments and nothing in the archive, and is not trusted itself. Before the first
 * byte it has no files, no network and no privileges, and can only read and write its descriptors.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "common/log.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/syscalls.h"
#include "common/text.h"
#include "common/worker.h"
#include "session/digest.h"
#include "session/identity.h"
#include "session/unpack/image.h"

/* No session has it, inside or out. */
#define UNPACK_ID (IDENTITY_SPARE_BASE + IDENTITY_INSIDE_COUNT)

/* xz's largest dictionary is 1.5 GiB. A sanitizer maps far more than it uses. */
#if defined(__SANITIZE_ADDRESS__)
#define MEMORY_MAX RLIM_INFINITY
#else
#define MEMORY_MAX (2048 * MIB)
#endif

static const struct syscall_rule rules[] = {
	SYSCALL_ALLOW(read, ARGUMENT_IS(0, STDIN_FILENO)),
	SYSCALL_ALLOW(lseek),
	SYSCALL_ALLOW(poll),
	SYSCALL_ALLOW(ppoll),
	SYSCALL_ALLOW(pread64),
};

static int lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	if (getrlimit((unsigned int)resource, &limit) < 0)
		return -errno;
	limit.rlim_cur = limit.rlim_max = limit.rlim_cur < most ? limit.rlim_cur : most;
	return setrlimit((unsigned int)resource, &limit) < 0 ? -errno : 0;
}

static int confine(const struct reading *reading)
{
	pid_t parent = getppid();

	/* These read files when they are first used. */
	EVP_MD_CTX_free(digest_new());
	json_object_seed(0);

	int r = lower_limit(RLIMIT_DATA, MEMORY_MAX)
		?: lower_limit(RLIMIT_FSIZE, reading->size_max)
		?: (geteuid() == 0 ? spawn_become(UNPACK_ID, UNPACK_ID) : 0)
		?: worker_confine(false);
	if (r < 0)
		return r;

	/* Only now, since a change of ids forgets it. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != parent)
		return -ESRCH;
	return syscalls_restrict(SYSCALLS_NO_FILES, rules, ARRAY_SIZE(rules));
}

int main(int argc, char **argv)
{
	long long size_max;

	if (argc < 3 || text_parse_integer(argv[2], 1, INT64_MAX, &size_max) < 0) {
		log_line("this program is started by `deskbox`, not by hand");
		return EXIT_FAILURE;
	}

	struct reading reading = {
		.archive_fd = STDIN_FILENO,
		.out_fd = STDOUT_FILENO,
		.spool_fd = UNPACK_FD_SPOOL,
		.wants_layers = text_equal(argv[1], UNPACK_MODE_LAYERS),
		.size_max = (uint64_t)size_max,
		.tag = argv[3],
	};

	/* Before Linux 6.14, a program run by descriptor is named after that number. */
	prctl(PR_SET_NAME, UNPACK_PROGRAM, 0, 0, 0);

	int r = confine(&reading);
	if (r < 0)
		log_errno(r, "Cannot confine itself, and `deskbox doctor` may say why");

	/* Not exit: the leak checker of a sanitizer build cannot run without /proc. */
	_exit(r < 0 || image_send(&reading) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
