#include "session/hierarchy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "common/text.h"

#define PROC_FILE_MAX (16 * MIB)

/* No session's id is a single word, so none has this cgroup. */
#define LEAF "deskbox-daemons"

static const struct {
	const char *v1_name;
	const char *v2_name;
} controllers[CONTROLLER_COUNT] = {
	[CONTROLLER_MEMORY] = { "memory", "memory" }, [CONTROLLER_PIDS] = { "pids", "pids" },
	[CONTROLLER_CPU] = { "cpu", "cpu" },	      [CONTROLLER_CPUACCT] = { "cpuacct", "cpu" },
	[CONTROLLER_FREEZER] = { "freezer", NULL },
};

/* Cuts the next field off *rest. Past the end, fields are empty. */
static const char *next_field(char **rest, const char *separators)
{
	return *rest ? strsep(rest, separators) : "";
}

static bool list_has(const char *commas, const char *word)
{
	AUTO_FREE char *copy = must_strdup(commas);

	for (char *rest = copy; rest;)
		if (text_equal(next_field(&rest, ","), word))
			return true;
	return false;
}

/* A line of membership is "ID:CONTROLLERS:PATH". The v2 hierarchy has the controller "". */
static char *own_path(const char *membership, const char *controller)
{
	AUTO_FREE char *copy = must_strdup(membership);

	for (char *lines = copy; lines;) {
		char *line = strsep(&lines, "\n");

		next_field(&line, ":");
		if (list_has(next_field(&line, ":"), controller) && line)
			return must_strdup(line);
	}
	return NULL;
}

/* Returns what is left of path below directory, from its slash on, or NULL. */
static const char *path_below(const char *path, const char *directory)
{
	const char *rest = text_after(path, text_equal(directory, "/") ? "" : directory);

	return rest && (*rest == '/' || *rest == '\0') ? rest : NULL;
}

/* A line of mountinfo is "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS". */
static char *locate_in_mount(char *line, const char *controller, const char *path)
{
	for (int i = 0; i < 3; i++)
		next_field(&line, " ");

	const char *root = next_field(&line, " ");
	const char *point = next_field(&line, " ");
	while (line && !text_equal(next_field(&line, " "), "-"))
		;

	const char *type = next_field(&line, " ");
	next_field(&line, " ");
	if (*controller ? !text_equal(type, "cgroup") || !list_has(line ? line : "", controller)
			: !text_equal(type, "cgroup2"))
		return NULL;
	if (path_below(path, point))
		return must_strdup(path);

	const char *rest = path_below(path, root);
	return rest ? must_format("%s%s", point, rest) : NULL;
}

char *hierarchy_locate(const char *mountinfo, const char *membership, const char *controller,
		       const char *named)
{
	AUTO_FREE char *own = own_path(membership, controller);
	AUTO_FREE char *copy = must_strdup(mountinfo);
	char *found = NULL;

	if (!own) {
		controller = "";
		own = own_path(membership, controller);
	}

	/* Outside its cgroup namespace, a process sees a path that leads out of the mount. */
	const char *path = named ? named : own;
	if (!own || strstr(path, "/.."))
		return NULL;
	for (char *lines = copy; lines && !found;)
		found = locate_in_mount(strsep(&lines, "\n"), controller, path);
	return found;
}

static int open_with_access(const char *controller, const char *named, int mode)
{
	AUTO_BUFFER struct buffer mounts = { 0 };
	AUTO_BUFFER struct buffer membership = { 0 };

	if (file_read(AT_FDCWD, "/proc/self/mountinfo", PROC_FILE_MAX, &mounts) < 0 ||
	    file_read(AT_FDCWD, "/proc/self/cgroup", PROC_FILE_MAX, &membership) < 0)
		return -1;

	AUTO_FREE char *path =
		hierarchy_locate((char *)mounts.data, (char *)membership.data, controller, named);
	if (!path || access(path, mode) < 0)
		return -1;
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_cgroup(const char *controller, const char *named)
{
	return open_with_access(controller, named, W_OK);
}

int hierarchy_open_memory(const struct hierarchy *hierarchy)
{
	int fd = hierarchy->parent.fds[CONTROLLER_MEMORY];

	return fd >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : open_with_access("memory", NULL, R_OK);
}

static bool holds_only_us(const struct hierarchy *hierarchy, int dir_fd, const char *procs_file)
{
	AUTO_BUFFER struct buffer members = { 0 };
	long long pid;

	if (file_read(dir_fd, procs_file, PROC_FILE_MAX, &members) < 0)
		return false;
	for (char *rest = (char *)members.data; rest && *rest;)
		if (text_parse_integer(next_field(&rest, "\n"), 1, INT32_MAX, &pid) < 0 ||
		    (pid != getpid() && pid != hierarchy->companion))
			return false;
	return true;
}

static int move_us(const struct hierarchy *hierarchy, int dir_fd, const char *procs_file)
{
	AUTO_FREE char *companion = must_format("%d", hierarchy->companion);

	/* Only while it is still our parent does that pid stand for the same process. */
	int r = hierarchy->companion > 0 && hierarchy->companion == getppid()
			? file_set(dir_fd, procs_file, companion)
			: 0;
	return r < 0 ? r : file_set(dir_fd, procs_file, "0");
}

static int switch_controller(int fd, char sign, enum controller controller)
{
	if (!controllers[controller].v2_name)
		return 0;

	AUTO_FREE char *change = must_format("%c%s", sign, controllers[controller].v2_name);
	return file_set(fd, "cgroup.subtree_control", change);
}

/* Makes the v2 cgroup fd one that may have limited children. */
static bool vacate(struct hierarchy *hierarchy, int fd)
{
	bool is_root = faccessat(fd, "cgroup.type", F_OK, 0) < 0;

	if (is_root || hierarchy->top_fd >= 0)
		return true;
	if (!holds_only_us(hierarchy, fd, "cgroup.procs"))
		return false;

	AUTO_CLOSE int home_fd = open_cgroup("", NULL);
	if (mkdirat(fd, LEAF, 0755) < 0 && errno != EEXIST)
		return false;
	if (move_us(hierarchy, fd, LEAF "/cgroup.procs") < 0) {
		unlinkat(fd, LEAF, AT_REMOVEDIR);
		return false;
	}
	hierarchy->home_fd = take_fd(&home_fd);
	hierarchy->top_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return true;
}

static bool make_usable(struct hierarchy *hierarchy, enum controller controller)
{
	int fd = hierarchy->parent.fds[controller];

	if (cgroup_is_v2(fd))
		return vacate(hierarchy, fd) && switch_controller(fd, '+', controller) == 0;
	return !hierarchy->named || file_set(fd, "cgroup.procs", "0") == 0;
}

/* On v1, systemd tells whose a process is by one of these, and ends it with that unit. */
static void join_for_systemd(const char *named)
{
	static const char *const trackers[] = { "name=systemd", "" };

	for (size_t i = 0; i < ARRAY_SIZE(trackers); i++) {
		AUTO_CLOSE int fd = open_cgroup(trackers[i], named);

		if (fd >= 0)
			file_set(fd, "cgroup.procs", "0");
	}
}

void hierarchy_init(struct hierarchy *hierarchy, const char *named, pid_t companion)
{
	*hierarchy = (struct hierarchy){
		.top_fd = -1,
		.home_fd = -1,
		.companion = named ? 0 : companion,
		.named = named != NULL,
	};

	/* All are found before any move, which changes what "our own" means. */
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
		hierarchy->parent.fds[i] = open_cgroup(controllers[i].v1_name, named);
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
		if (hierarchy->parent.fds[i] >= 0 && !make_usable(hierarchy, i))
			close_fd(&hierarchy->parent.fds[i]);

	int pids_fd = hierarchy->parent.fds[CONTROLLER_PIDS];
	if (named && pids_fd >= 0 && !cgroup_is_v2(pids_fd))
		join_for_systemd(named);
}

void hierarchy_finish(struct hierarchy *hierarchy)
{
	int top_fd = hierarchy->top_fd;

	if (top_fd >= 0 && holds_only_us(hierarchy, top_fd, LEAF "/cgroup.procs")) {
		for (enum controller i = 0; i < CONTROLLER_COUNT && !hierarchy->named; i++)
			switch_controller(top_fd, '-', i);
		move_us(hierarchy, hierarchy->home_fd, "cgroup.procs");
		unlinkat(top_fd, LEAF, AT_REMOVEDIR);
	}
	close_fd(&hierarchy->top_fd);
	close_fd(&hierarchy->home_fd);
	cgroup_finish(&hierarchy->parent);
}
