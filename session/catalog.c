#include "session/catalog.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/own.h"
#include "common/text.h"
#include "session/tree.h"

#define FORMAT_VERSION "1\n"
#define VERSION_SIZE_MAX 4096
#define LOCK_STEP_MS 2

/* How many bytes of other names an error lists. */
#define SUGGESTIONS_MAX 1000

const char *catalog_directory(enum record_kind kind)
{
	return kind == RECORD_IMAGE ? "images" : "snapshots";
}

static int refuse_owner(const struct catalog *catalog, uid_t owner, struct fault *fault)
{
	if (owner == 0)
		return fault_set(fault, FAULT_PERMISSION_DENIED,
				 "The store %s belongs to root: run deskbox with sudo, or choose "
				 "another --data-dir.",
				 catalog->path);
	return fault_set(fault, FAULT_PERMISSION_DENIED,
			 "The store %s belongs to the user with id %u: run deskbox as that user, "
			 "or choose another --data-dir.",
			 catalog->path, owner);
}

/* Layers hold setuid files, and whoever can write to them chooses what sessions are built from. */
static int open_privately(const struct catalog *catalog, int data_fd, struct fault *fault)
{
	struct stat status;

	AUTO_CLOSE int fd = tree_open(data_fd, CATALOG_DIR);
	int r = fd < 0 ? fstatat(data_fd, CATALOG_DIR, &status, AT_SYMLINK_NOFOLLOW)
		       : fstat(fd, &status);
	if (r == 0 && S_ISDIR(status.st_mode) && status.st_uid != geteuid())
		return refuse_owner(catalog, status.st_uid, fault);
	if (fd < 0 || r < 0)
		return fault_errno(fault, fd < 0 ? fd : -errno, "Cannot open the store %s",
				   catalog->path);
	if ((status.st_mode & ALLPERMS) != 0700 && fchmod(fd, 0700) < 0)
		return fault_errno(fault, -errno, "Cannot make %s private", catalog->path);
	return take_fd(&fd);
}

/* The version comes last. Several may do this at once, and all write the same. */
static int lay_out(int fd)
{
	const char *const directories[] = {
		catalog_directory(RECORD_IMAGE),
		catalog_directory(RECORD_SNAPSHOT),
		CATALOG_LAYERS,
		CATALOG_TRASH,
		CATALOG_MOUNT_POINT,
	};

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (mkdirat(fd, directories[i], 0700) < 0 && errno != EEXIST)
			return -errno;

	AUTO_CLOSE int version_fd = openat(fd, "version", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (version_fd < 0)
		return -errno;
	return file_write_all(version_fd, FORMAT_VERSION, strlen(FORMAT_VERSION));
}

/* Returns whether the store has been laid out. */
static int check_version(const struct catalog *catalog, int fd, struct fault *fault)
{
	AUTO_BUFFER struct buffer version = { 0 };

	int r = file_read(fd, "version", VERSION_SIZE_MAX, &version);
	if (r < 0 && r != -ENOENT)
		return fault_errno(fault, r, "Cannot read %s/version", catalog->path);
	if (version.size == 0)
		return false;

	char *text = (char *)version.data;
	if (text_equal(text, FORMAT_VERSION))
		return true;
	*strchrnul(text, '\n') = '\0';
	return fault_set(fault, FAULT_UNSUPPORTED,
			 "The store %s has the format \"%.20s\", which this deskbox does not know: "
			 "upgrade, or choose another --data-dir.",
			 catalog->path, text);
}

int catalog_open(struct catalog *catalog, int data_fd, bool create, struct fault *fault)
{
	AUTO_FREE char *data_dir = tree_path(data_fd);
	struct stat status;

	catalog->path = must_format("%s/" CATALOG_DIR, data_dir ?: "DATA");
	if (fstatat(data_fd, CATALOG_DIR, &status, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT) {
		if (!create)
			return 0;
		if (mkdirat(data_fd, CATALOG_DIR, 0700) < 0 && errno != EEXIST)
			return fault_errno(fault, -errno, "Cannot make the store %s",
					   catalog->path);
	}

	AUTO_CLOSE int fd = open_privately(catalog, data_fd, fault);
	int exists = fd < 0 ? fd : check_version(catalog, fd, fault);
	if (exists < 0 || (!exists && !create))
		return exists;

	int r = exists ? 0 : lay_out(fd);
	if (r < 0)
		return fault_errno(fault, r, "Cannot make the store %s", catalog->path);
	catalog->fd = take_fd(&fd);
	return 0;
}

void catalog_finish(struct catalog *catalog)
{
	close_fd(&catalog->fd);
	free(take_ptr(&catalog->path));
}

/* A file that is open for writing, since NFS locks nothing else exclusively. */
int catalog_lock(const struct catalog *catalog, int operation, struct fault *fault)
{
	AUTO_CLOSE int fd = openat(catalog->fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	for (int waited_ms = 0; waited_ms < CATALOG_LOCK_TIMEOUT_S * 1000;
	     waited_ms += LOCK_STEP_MS) {
		if (fd >= 0 && flock(fd, operation | LOCK_NB) == 0)
			return take_fd(&fd);
		if (errno != EWOULDBLOCK)
			return fault_errno(fault, -errno, "Cannot lock %s", catalog->path);
		poll(NULL, 0, LOCK_STEP_MS);
	}
	return fault_set(fault, FAULT_TIMEOUT, "Another process has kept %s locked for %d s.",
			 catalog->path, CATALOG_LOCK_TIMEOUT_S);
}

static int is_name(const struct dirent *entry)
{
	return store_name_is_valid(entry->d_name);
}

int catalog_names(const struct catalog *catalog, enum record_kind kind, json_t **ret,
		  struct fault *fault)
{
	AUTO_FREE struct dirent **entries = NULL;

	int count = catalog->fd < 0 ? 0
				    : scandirat(catalog->fd, catalog_directory(kind), &entries,
						is_name, alphasort);
	if (count < 0)
		return fault_errno(fault, -errno, "Cannot list the %ss in %s", record_noun(kind),
				   catalog->path);

	*ret = json_array();
	for (int i = 0; i < count; i++) {
		json_array_append_new(*ret, json_string(entries[i]->d_name));
		free(entries[i]);
	}
	return 0;
}

static int refuse_unknown(const struct catalog *catalog, enum record_kind kind, const char *name,
			  struct fault *fault)
{
	AUTO_BUFFER struct buffer known = { 0 };
	AUTO_JSON json_t *names = NULL;
	size_t shown = 0;

	if (catalog_names(catalog, kind, &names, fault) < 0)
		return -EINVAL;
	for (; shown < json_array_size(names) && known.size < SUGGESTIONS_MAX; shown++)
		buffer_printf(&known, "%s%s", shown ? ", " : "",
			      json_string_value(json_array_get(names, shown)));
	if (shown < json_array_size(names))
		buffer_printf(&known, " and %zu more", json_array_size(names) - shown);

	if (shown == 0 || buffer_terminate(&known) < 0)
		fault_format(fault, FAULT_NOT_FOUND, "There is no %s \"%s\", nor any other.",
			     record_noun(kind), name);
	else
		fault_format(fault, FAULT_NOT_FOUND, "There is no %s \"%s\"; there are: %s.",
			     record_noun(kind), name, (const char *)known.data);
	return -ENOENT;
}

static char *record_path(enum record_kind kind, const char *name)
{
	return must_format("%s/%s", catalog_directory(kind), name);
}

int catalog_read(const struct catalog *catalog, enum record_kind kind, const char *name,
		 json_t **ret, struct fault *fault)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (store_check_name(record_noun(kind), name, fault) < 0)
		return -EINVAL;

	AUTO_FREE char *path = record_path(kind, name);
	int r = catalog->fd < 0 ? -ENOENT : file_read(catalog->fd, path, RECORD_SIZE_MAX, &text);
	if (r == -ENOENT)
		return refuse_unknown(catalog, kind, name, fault);
	if (r < 0)
		return fault_errno(fault, r, "Cannot read %s/%s", catalog->path, path);
	return record_parse(kind, name, text.data, text.size, ret, fault);
}

static bool has_name(const struct catalog *catalog, enum record_kind kind, const char *name)
{
	AUTO_FREE char *path = record_path(kind, name);

	return catalog->fd >= 0 && faccessat(catalog->fd, path, F_OK, 0) == 0;
}

int catalog_check_vacancy(const struct catalog *catalog, enum record_kind kind, const char *name,
			  bool replace, struct fault *fault)
{
	AUTO_JSON json_t *names = NULL;

	if (store_check_name(record_noun(kind), name, fault) < 0)
		return -EINVAL;
	if (has_name(catalog, kind, name))
		return replace ? 0
			       : fault_set(fault, FAULT_INVALID_PARAMS,
					   "The %s \"%s\" exists already: choose another name, or "
					   "ask to replace it (--replace).",
					   record_noun(kind), name);
	if (catalog_names(catalog, kind, &names, fault) < 0)
		return -EINVAL;
	if (json_array_size(names) >= CATALOG_NAMES_MAX)
		return fault_set(fault, FAULT_CAPACITY,
				 "The store is at its limit of %d %ss: remove some first.",
				 CATALOG_NAMES_MAX, record_noun(kind));
	return 0;
}

int catalog_sync_names(const struct catalog *catalog, enum record_kind kind)
{
	AUTO_CLOSE int fd = tree_open(catalog->fd, catalog_directory(kind));

	return fd < 0 ? fd : fsync(fd) < 0 ? -errno : 0;
}

int catalog_delete(const struct catalog *catalog, enum record_kind kind, const char *name,
		   struct fault *fault)
{
	if (store_check_name(record_noun(kind), name, fault) < 0)
		return -EINVAL;
	if (catalog->fd < 0)
		return refuse_unknown(catalog, kind, name, fault);

	AUTO_CLOSE int lock_fd = catalog_lock(catalog, LOCK_EX, fault);
	if (lock_fd < 0)
		return lock_fd;

	/* Synced under the lock, or a power cut could bring the name back without its layers. */
	AUTO_FREE char *path = record_path(kind, name);
	int r = unlinkat(catalog->fd, path, 0) < 0 ? -errno : catalog_sync_names(catalog, kind);
	if (r == -ENOENT)
		return refuse_unknown(catalog, kind, name, fault);
	return r < 0 ? fault_errno(fault, r, "Cannot remove %s/%s", catalog->path, path) : 0;
}
