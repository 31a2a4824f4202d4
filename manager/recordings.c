#include "manager/recordings.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "common/field.h"
#include "common/file.h"
#include "common/own.h"
#include "common/recording.h"
#include "manager/offload.h"
#include "manager/statedir.h"

static struct {
	int fd;

	/*
	 * Under sudo the directory is the caller's, and admits only that user and the manager's
	 * group. What is inside it has to be open to both.
	 */
	bool is_shared;
	uid_t caller;
} recordings = { .fd = -1 };

/* The files are made on the thread pool, since the data directory may be on a slow disk. */
struct start {
	struct session *session;
	json_int_t limit_mb;
	void (*on_done)(void *context, const struct fault *fault);
	void *context;

	const char *id;
	char *meta;
	int events_fd;
	int frames_fd;
	int error;
};

struct discard {
	const char *id;
	loop_fn *on_done;
	void *context;
};

static int set_owner(const struct launch_ready *user)
{
	uid_t owner = geteuid() == 0 ? user->uid : geteuid();
	struct stat status;

	recordings.is_shared = statedir_find_sudo_caller(&owner);
	recordings.caller = owner;

	mode_t mode = recordings.is_shared ? 0770 : 0700;
	if (fstat(recordings.fd, &status) < 0)
		return -errno;
	if ((status.st_uid != owner || (recordings.is_shared && status.st_gid != user->gid)) &&
	    fchown(recordings.fd, owner, user->gid) < 0)
		return -errno;
	return (status.st_mode & ALLPERMS) != mode && fchmod(recordings.fd, mode) < 0 ? -errno : 0;
}

static int open_directory(int data_fd, const struct launch_ready *user)
{
	if (mkdirat(data_fd, RECORDINGS_DIR, 0700) < 0 && errno != EEXIST)
		return -errno;

	recordings.fd =
		openat(data_fd, RECORDINGS_DIR, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return recordings.fd < 0 ? -errno : set_owner(user);
}

int recordings_init(int data_fd, const struct launch_ready *user, struct fault *fault)
{
	int r = open_directory(data_fd, user);

	if (r < 0)
		return fault_set(fault, FAULT_INVALID_PATH,
				 "Cannot use " RECORDINGS_DIR
				 "/ in the data directory (%s): choose "
				 "another with --data-dir.",
				 strerror(-r));
	return 0;
}

void recordings_finish(void)
{
	close_fd(&recordings.fd);
}

static struct posix_acl_xattr_entry acl_entry(uint16_t tag, mode_t rights)
{
	uint32_t id = tag == ACL_USER ? recordings.caller : (uint32_t)ACL_UNDEFINED_ID;

	return (struct posix_acl_xattr_entry){ htole16(tag), htole16((uint16_t)rights),
					       htole32(id) };
}

/*
 * Gives fd that mode, except that under sudo the bits for others are for the caller alone, and else
 * for nobody. The manager can no longer give files away, so this takes an ACL. On a file system
 * without them, only the mode of recordings/ keeps others out.
 */
static int set_access(int fd, mode_t mode)
{
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[5];
	} acl = {
		{ htole32(POSIX_ACL_XATTR_VERSION) },
		{ acl_entry(ACL_USER_OBJ, mode >> 6), acl_entry(ACL_USER, mode & S_IRWXO),
		  acl_entry(ACL_GROUP_OBJ, 0), acl_entry(ACL_MASK, mode & S_IRWXO),
		  acl_entry(ACL_OTHER, 0) },
	};

	if (!recordings.is_shared)
		return fchmod(fd, mode & S_IRWXU) < 0 ? -errno : 0;
	if (fsetxattr(fd, "system.posix_acl_access", &acl, sizeof(acl), 0) == 0)
		return 0;
	return errno != EOPNOTSUPP || fchmod(fd, mode) < 0 ? -errno : 0;
}

static int create_part(int dir_fd, const char *name, int *ret_fd)
{
	*ret_fd = openat(dir_fd, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *ret_fd < 0 ? -errno : set_access(*ret_fd, 0644);
}

static int make_files(struct start *start)
{
	AUTO_CLOSE int meta_fd = -1;

	if (mkdirat(recordings.fd, start->id, 0700) < 0)
		return -errno;

	AUTO_CLOSE int fd =
		openat(recordings.fd, start->id, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -errno;

	/* The lock goes with the descriptor. Whoever can see meta.json finds the recording live. */
	return create_part(fd, RECORDING_EVENTS_FILE, &start->events_fd)
			?: (flock(start->events_fd, LOCK_EX) < 0 ? -errno : 0)
			?: create_part(fd, RECORDING_FRAMES_FILE, &start->frames_fd)
			?: create_part(fd, RECORDING_META_FILE, &meta_fd)
			?: file_write_all(meta_fd, start->meta, strlen(start->meta))
			?: set_access(fd, 0777);
}

static void work_on_start(void *context)
{
	struct start *start = context;

	start->error = make_files(start);
}

static void end_start(struct start *start, const struct fault *fault)
{
	close_fd(&start->events_fd);
	close_fd(&start->frames_fd);
	start->on_done(start->context, fault);
	free(start->meta);
	free(start);
}

static void on_keeper_answer(struct peer_answer *answer, void *start)
{
	end_start(start, answer->fault);
}

/* A message carries one descriptor, so it takes two. */
static int hand_over(struct start *start, struct fault *fault)
{
	struct session *session = start->session;
	const struct peer_request first = { .method = "recording.prepare",
					    .fd = &start->frames_fd };

	int r = session_ask(session, WORKER_KEEPER, &first, fault);
	if (r < 0)
		return r;

	const struct peer_request second = {
		.method = "recording.start",
		.params = json_pack("{sI}", "limit_mb", start->limit_mb),
		.fd = &start->events_fd,
		.on_answer = on_keeper_answer,
		.context = start,
		.timeout_ms = WORKER_TIMEOUT_MS,
	};
	return session_ask(session, WORKER_KEEPER, &second, fault);
}

static void on_files_made(void *context)
{
	struct start *start = context;
	bool is_full = start->error == -ENOSPC || start->error == -EDQUOT;
	struct fault fault;

	if (start->error < 0)
		fault_format(
			&fault, is_full ? FAULT_NO_SPACE : FAULT_INTERNAL,
			"Cannot start a recording in the manager's data directory (%s): %s, or "
			"leave out \"record\".",
			strerror(-start->error),
			is_full ? "remove some with `deskbox recordings`" : "repair that");
	if (start->error < 0 || hand_over(start, &fault) < 0)
		end_start(start, &fault);
}

void recordings_start(struct session *session, const json_t *params,
		      void (*on_done)(void *context, const struct fault *fault), void *context)
{
	struct start *start = must_alloc(sizeof(*start));
	AUTO_JSON json_t *meta =
		json_pack("{si ss ss sO sf}", "version", RECORDING_VERSION, "session", session->id,
			  "kind", field_text(params, "kind"), "labels",
			  json_object_get(params, "labels"), "started_at", loop_wall_time());
	AUTO_FREE char *text = json_dumps(meta, JSON_COMPACT | JSON_REAL_PRECISION(15));

	if (!text)
		abort();
	*start = (struct start){
		.session = session,
		.limit_mb = field_integer(params, "record_mb"),
		.on_done = on_done,
		.context = context,
		.id = session->id,
		.meta = must_format("%s\n", text),
		.events_fd = -1,
		.frames_fd = -1,
	};
	offload(work_on_start, on_files_made, start);
}

static void work_on_discard(void *context)
{
	static const char *const names[] = { RECORDING_META_FILE, RECORDING_EVENTS_FILE,
					     RECORDING_FRAMES_FILE };
	const struct discard *discard = context;
	AUTO_CLOSE int fd =
		openat(recordings.fd, discard->id, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	for (size_t i = 0; fd >= 0 && i < ARRAY_SIZE(names); i++)
		unlinkat(fd, names[i], 0);
	unlinkat(recordings.fd, discard->id, AT_REMOVEDIR);
}

static void on_discarded(void *context)
{
	AUTO_FREE struct discard *discard = context;

	discard->on_done(discard->context);
}

void recordings_discard(const struct session *session, loop_fn *on_done, void *context)
{
	struct discard *discard = must_alloc(sizeof(*discard));

	*discard = (struct discard){ session->id, on_done, context };
	offload(work_on_discard, on_discarded, discard);
}
