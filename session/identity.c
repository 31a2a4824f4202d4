#include "session/identity.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/own.h"
#include "common/spawn.h"

/* Byte N stands for block N. Nobody else may open it, since a read lock would take a block too. */
#define CLAIMS_FILE "/run/deskbox-ids.lock"

struct identity identity_spare(void)
{
	return (struct identity){ geteuid() == 0 ? IDENTITY_SPARE_BASE : 0 };
}

int identity_claim(struct identity *ret)
{
	/* In rotation, since the processes of a killed keeper outlast its claim by a moment. */
	static uid_t next;

	AUTO_CLOSE int fd = open(CLAIMS_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;

	for (int tries = 0; tries < LAUNCH_UID_BLOCKS; tries++) {
		uid_t block = next;
		struct flock lock = { .l_type = F_WRLCK, .l_start = block, .l_len = 1 };

		next = (next + 1) % LAUNCH_UID_BLOCKS;
		if (fcntl(fd, F_OFD_SETLK, &lock) == 0) {
			ret->base = LAUNCH_UID_BASE + (block + 1) * LAUNCH_UID_BLOCK;
			return take_fd(&fd);
		}
		if (errno != EAGAIN && errno != EACCES)
			return -errno;
	}
	return -EUSERS;
}

static int write_map(const char *process, const char *name, uid_t inside, uid_t outside,
		     uid_t count)
{
	AUTO_FREE char *path = must_format("%s/%s", process, name);
	AUTO_FREE char *map = must_format("%u %u %u\n", inside, outside, count);

	return file_set(AT_FDCWD, path, map);
}

static int enter_user_namespace(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (unshare(CLONE_NEWUSER) < 0)
		return -errno;

	int r = file_set(AT_FDCWD, "/proc/self/setgroups", "deny");
	if (r == 0)
		r = write_map("/proc/self", "uid_map", uid, uid, 1);
	return r < 0 ? r : write_map("/proc/self", "gid_map", gid, gid, 1);
}

int identity_enter_workshop(const struct identity *identity)
{
	int r = identity_has_block(identity) ? 0 : enter_user_namespace();
	if (r < 0)
		return r;

	/* Slave and not private, or a session would keep the host from unmounting its disks. */
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		return -errno;
	return 0;
}

int identity_map_child(const struct identity *identity, pid_t pid)
{
	AUTO_FREE char *process = must_format("/proc/%d", pid);
	bool block = identity_has_block(identity);
	uid_t first = block ? 0 : AGENT_UID;
	uid_t count = block ? IDENTITY_INSIDE_COUNT : 1;

	int r = write_map(process, "uid_map", first, block ? identity->base : geteuid(), count);
	if (r < 0)
		return r;
	return write_map(process, "gid_map", first, block ? identity->base : getegid(), count);
}

int identity_map_as_root(const struct identity *identity, pid_t pid)
{
	AUTO_FREE char *process = must_format("/proc/%d", pid);
	AUTO_FREE char *groups = must_format("%s/setgroups", process);

	if (identity_has_block(identity))
		return identity_map_child(identity, pid);
	return file_set(AT_FDCWD, groups, "deny") ?: write_map(process, "uid_map", 0, geteuid(), 1) ?: write_map(process, "gid_map", 0, getegid(), 1);
}

static int write_owner_map(pid_t pid, const char *name, uid_t owner, uid_t base)
{
	AUTO_FREE char *path = must_format("/proc/%d/%s", pid, name);
	AUTO_FREE char *for_root = must_format("0 %u 1\n", base);
	AUTO_FREE char *map =
		must_format("%u %u 1\n%s", owner, base + AGENT_UID, owner == 0 ? "" : for_root);

	return file_set(AT_FDCWD, path, map);
}

static int open_owner_namespace(pid_t pid, uid_t base, uid_t uid, gid_t gid)
{
	AUTO_FREE char *path = must_format("/proc/%d/ns/user", pid);

	int r = write_owner_map(pid, "uid_map", uid, base)
			?: write_owner_map(pid, "gid_map", gid, base);
	if (r < 0)
		return r;

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* A namespace needs a process to come into being. This one waits until the pipe closes. */
int identity_map_owner(const struct identity *identity, uid_t uid, gid_t gid)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	AUTO_CLOSE int reader = ends[0];
	AUTO_CLOSE int writer = ends[1];
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, NULL, NULL, NULL, NULL);
	if (pid < 0)
		return -errno;
	if (pid == 0) {
		close_fd(&writer);
		_exit(read(reader, &(char){ 0 }, 1) != 0);
	}

	int fd = open_owner_namespace(pid, identity->base, uid, gid);
	close_fd(&writer);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return fd;
}

int identity_give(const struct identity *identity, const char *path, uid_t inside_id)
{
	uid_t id = identity->base + inside_id;

	return geteuid() == 0 && lchown(path, id, id) < 0 ? -errno : 0;
}

int identity_become_worker(const struct identity *identity)
{
	uid_t id = identity->base + IDENTITY_INSIDE_COUNT;

	return identity_has_block(identity) ? spawn_become(id, id) : 0;
}
