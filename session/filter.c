/*
 * Two filters, because libseccomp drops a rule on arguments that meets an unconditional one. The
 * first allows calls by name, and answers ENOSYS to all others as an older kernel would. The second
 * refuses certain uses. Where both give an errno, the kernel returns the second's.
 */
#include "session/filter.h"

#include <sched.h>
#include <seccomp.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/own.h"

#define AUTO_FILTER __attribute__((cleanup(filter_release)))

/* libseccomp's name for looking calls up in a binary tree. */
#define OPTIMIZE_TREE 2

/* Names that this architecture or this libseccomp does not have are passed over. */
static const char allowed_calls[] =
	/* Files. mknod makes FIFOs and sockets: devices need a capability that nobody has. */
	"access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat "
	"faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchmodat2 fchown fchownat fcntl "
	"fdatasync flock fstat fstatfs fsync ftruncate futimesat getcwd getdents getdents64 ioctl "
	"lchown link linkat lseek lstat mkdir mkdirat mknod mknodat newfstatat open openat openat2 "
	"pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink "
	"readlinkat readv rename renameat renameat2 rmdir sendfile splice stat statfs statx "
	"symlink "
	"symlinkat sync sync_file_range syncfs tee truncate umask unlink unlinkat utime utimensat "
	"utimes write writev "
	"fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr llistxattr "
	"lremovexattr lsetxattr removexattr setxattr "
	/* Waiting. */
	"epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
	"futex futex_requeue futex_wait futex_waitv futex_wake inotify_add_watch inotify_init "
	"inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents io_pgetevents io_setup "
	"io_submit poll ppoll pselect6 select "
	/* Memory. */
	"brk get_mempolicy madvise map_shadow_stack membarrier memfd_create mincore mlock mlock2 "
	"mlockall mmap mprotect mremap mseal msync munlock munlockall munmap pkey_alloc pkey_free "
	"pkey_mprotect "
	/* Processes. clone3 is missing on purpose: a filter cannot read its flags. */
	"arch_prctl clone execve execveat exit exit_group fork get_robust_list getcpu getpgid "
	"getpgrp getpid getppid getpriority getrlimit getrusage getsid gettid ioprio_get "
	"ioprio_set "
	"personality pidfd_open prctl prlimit64 rseq sched_get_priority_max sched_get_priority_min "
	"sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval "
	"sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield "
	"set_robust_list set_tid_address setpgid setpriority setrlimit setsid unshare vfork wait4 "
	"waitid "
	/* Users, and giving up rights. dpkg and Chromium use chroot. */
	"capget capset chroot getegid geteuid getgid getgroups getresgid getresuid getuid "
	"landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp setfsgid "
	"setfsuid "
	"setgid setgroups setregid setresgid setresuid setreuid setuid "
	/* Signals and time. */
	"alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday kill nanosleep "
	"pause pidfd_send_signal restart_syscall rt_sigaction rt_sigpending rt_sigprocmask "
	"rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo setitimer "
	"sigaltstack signalfd signalfd4 tgkill time timer_create timer_delete timer_getoverrun "
	"timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times tkill "
	/* Sockets, and the IPC that has a namespace. */
	"accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
	"recvmsg sendmmsg sendmsg sendto setsockopt shutdown socket socketpair "
	"mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget "
	"msgrcv msgsnd semctl semget semop semtimedop shmat shmctl shmdt shmget "
	/* The machine. */
	"getrandom sysinfo uname";

static const char gpu_calls[] = "mbind set_mempolicy";

/* Not allowed either way. EPERM gives people a truer message than ENOSYS would. */
static const char forbidden_calls[] =
	"acct add_key bpf clock_settime delete_module finit_module init_module kcmp "
	"kexec_file_load "
	"kexec_load keyctl mount open_by_handle_at perf_event_open pidfd_getfd pivot_root "
	"process_vm_readv process_vm_writev ptrace reboot request_key setdomainname sethostname "
	"setns settimeofday swapoff swapon syslog umount2 userfaultfd";

static const struct {
	uint64_t flag;
	bool browser_clones;
	bool browser_unshares;
} namespaces[] = {
	{ CLONE_NEWUSER, true, true },	 { CLONE_NEWPID, true, false },
	{ CLONE_NEWNET, true, false },	 { CLONE_NEWNS, false, false },
	{ CLONE_NEWIPC, false, false },	 { CLONE_NEWUTS, false, false },
	{ CLONE_NEWTIME, false, false }, { CLONE_NEWCGROUP, false, false },
};

/* These push input into a terminal. */
static const uint64_t forbidden_ioctls[] = { TIOCSTI, TIOCLINUX };

static void filter_release(scmp_filter_ctx *filter)
{
	if (*filter)
		seccomp_release(*filter);
}

static int add_named(scmp_filter_ctx filter, uint32_t action, const char *names)
{
	AUTO_FREE char *copy = must_strdup(names);
	int r = 0;

	for (char *rest = copy; rest && r == 0;) {
		int number = seccomp_syscall_resolve_name(strsep(&rest, " "));

		if (number >= 0)
			r = seccomp_rule_add(filter, action, number, 0);
	}
	return r;
}

static int refuse_flag(scmp_filter_ctx filter, int call, uint64_t flag)
{
	return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 1,
				SCMP_A0(SCMP_CMP_MASKED_EQ, flag, flag));
}

static int refuse_namespaces(scmp_filter_ctx filter, bool browser)
{
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(namespaces) && r == 0; i++) {
		if (!browser || !namespaces[i].browser_clones)
			r = refuse_flag(filter, SCMP_SYS(clone), namespaces[i].flag);
		if (r == 0 && (!browser || !namespaces[i].browser_unshares))
			r = refuse_flag(filter, SCMP_SYS(unshare), namespaces[i].flag);
	}
	return r;
}

/* The kernel ignores the upper half of a request, so the comparison has to as well. */
static int refuse_ioctls(scmp_filter_ctx filter)
{
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(forbidden_ioctls) && r == 0; i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
				     SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, forbidden_ioctls[i]));
	return r;
}

/* All but Unix, IP, and netlink for routes. A family with upper bits set counts as too large. */
static int refuse_sockets(scmp_filter_ctx filter)
{
	uint32_t no_family = SCMP_ACT_ERRNO(EAFNOSUPPORT);

	int r = seccomp_rule_add(filter, no_family, SCMP_SYS(socketpair), 1,
				 SCMP_A0(SCMP_CMP_NE, AF_UNIX, 0));
	if (r == 0)
		r = seccomp_rule_add(filter, no_family, SCMP_SYS(socket), 1,
				     SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
	for (uint64_t family = 0; family < AF_NETLINK && r == 0; family++)
		if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
			r = seccomp_rule_add(filter, no_family, SCMP_SYS(socket), 1,
					     SCMP_A0(SCMP_CMP_EQ, family, 0));
	if (r < 0)
		return r;
	return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), SCMP_SYS(socket), 2,
				SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0), SCMP_A2(SCMP_CMP_NE, 0, 0));
}

static int load(scmp_filter_ctx filter)
{
	int r = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
	if (r == 0)
		r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0);
	if (r == 0)
		r = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	if (r == 0)
		r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, OPTIMIZE_TREE);
	return r < 0 ? r : seccomp_load(filter);
}

int filter_load(bool browser, bool gpu)
{
	AUTO_FILTER scmp_filter_ctx allowed = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	AUTO_FILTER scmp_filter_ctx refused = seccomp_init(SCMP_ACT_ALLOW);
	if (!allowed || !refused)
		return -ENOMEM;

	int r = add_named(allowed, SCMP_ACT_ALLOW, allowed_calls);
	if (r == 0 && gpu)
		r = add_named(allowed, SCMP_ACT_ALLOW, gpu_calls);
	if (r == 0)
		r = add_named(refused, SCMP_ACT_ERRNO(EPERM), forbidden_calls);
	if (r == 0)
		r = refuse_namespaces(refused, browser);
	if (r == 0)
		r = refuse_ioctls(refused);
	if (r == 0)
		r = refuse_sockets(refused);
	if (r == 0)
		r = load(allowed);
	return r < 0 ? r : load(refused);
}
