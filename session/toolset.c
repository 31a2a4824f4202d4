#include "session/toolset.h"

#include <fcntl.h>
#include <string.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/tree.h"

#define SOURCES_SIZE_MAX (64 * KIB)

static const char *const directories[] = {
	"etc/apt/apt.conf.d",
	"etc/apt/preferences.d",
	"etc/apt/sources.list.d",
	"etc/ca-certificates/update.d",
	"etc/default",
	"etc/init.d",
	"etc/sudoers.d",
	"var/cache/apt/archives/partial",
	"var/cache/debconf",
	"var/lib/apt/lists/partial",
	"var/lib/ucf",
	"var/log/apt",
};

struct setting {
	const char *path;
	mode_t mode;
	const char *text; /* NULL for a directory. */
};

/* Debian refuses pip outside a venv to protect the system, and this one is disposable. */
static const char pip[] = "[global]\nbreak-system-packages = true\n"
			  "disable-pip-version-check = true\nroot-user-action = ignore\n";

/* Without a name git does not commit. */
static const char git[] = "[user]\n\tname = agent\n\temail = agent@deskbox.invalid\n"
			  "[init]\n\tdefaultBranch = main\n";

/* Nobody is there to answer, and the disk is memory. */
static const char environment[] = "DEBIAN_FRONTEND=noninteractive\n";
static const char apt[] = "Acquire::Languages \"none\";\nAPT::Keep-Downloaded-Packages \"false\";\n"
			  "Dpkg::Options { \"--force-confold\"; };\n";

/* The variables are kept because `env` of a session or a call is meant for all its commands. */
#define SUDO_RULES                                                         \
	"Defaults !env_reset, !use_pty, !syslog, !fqdn, always_set_home\n" \
	"agent ALL=(ALL:ALL) NOPASSWD: ALL\n"

static const struct setting files[] = {
	{ "etc/pip.conf", 0644, pip },
	{ "etc/gitconfig", 0644, git },
	{ "etc/sudoers", 0440,
	  SUDO_RULES
	  "Defaults env_file=/etc/environment\n"
	  "Defaults secure_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
	  "root ALL=(ALL:ALL) ALL\n@includedir /etc/sudoers.d\n" },
	{ "etc/environment", 0644, environment },
	{ "etc/apt/apt.conf.d/50deskbox", 0644, apt },
};

/* An image's /etc/sudoers and /etc/environment belong to its packages. */
static const struct setting for_images[] = {
	{ "etc/pip.conf", 0644, pip },
	{ "etc/gitconfig", 0644, git },
	{ "etc/deskbox", 0755, NULL },
	{ "etc/deskbox/environment", 0644, environment },
	{ "etc/sudoers.d", 0755, NULL },
	{ "etc/sudoers.d/deskbox", 0440,
	  SUDO_RULES "Defaults env_file=/etc/deskbox/environment\n" },
	{ 0 },
};

/* Scripts take /etc/apt as the sign of Debian, so other images do not get it. */
static const struct setting for_images_with_apt[] = {
	{ "etc/apt", 0755, NULL },
	{ "etc/apt/apt.conf.d", 0755, NULL },
	{ "etc/apt/apt.conf.d/50deskbox", 0644, apt },
	{ 0 },
};

/* The distribution's own. Other files in sources.list.d are the operator's choice for the host. */
static const char *const sources[] = {
	"/etc/apt/sources.list",
	"/etc/apt/sources.list.d/debian.sources",
	"/etc/apt/sources.list.d/ubuntu.sources",
};

/* A list with "@" in it may hold a mirror's password, and is left out. */
static int copy_sources(int root_fd, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, path, SOURCES_SIZE_MAX, &text) < 0 ||
	    memchr(text.data, '@', text.size))
		return 0;
	return file_create(root_fd, path + 1, 0644, text.data, text.size);
}

static int copy_archive_keys(int root_fd)
{
	AUTO_CLOSE int from_fd = tree_open(AT_FDCWD, "/etc/apt");
	AUTO_CLOSE int to_fd = tree_open(root_fd, "etc/apt");

	if (from_fd < 0)
		return 0;
	return to_fd < 0 ? to_fd : tree_copy_public(from_fd, to_fd, "trusted.gpg.d");
}

int toolset_install(int root_fd)
{
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(directories) && r == 0; i++)
		r = file_make_directories(root_fd, directories[i], 0755);
	for (size_t i = 0; i < ARRAY_SIZE(files) && r == 0; i++)
		r = file_create(root_fd, files[i].path, files[i].mode, files[i].text,
				strlen(files[i].text));
	for (size_t i = 0; i < ARRAY_SIZE(sources) && r == 0; i++)
		r = copy_sources(root_fd, sources[i]);
	return r ?: copy_archive_keys(root_fd);
}

static int stage_all(const char *root, const struct setting *list, const struct identity *identity)
{
	int r = 0;

	for (; list->path && r == 0; list++) {
		AUTO_FREE char *path = must_format("%s%s", root, list->path);

		if (list->text)
			r = file_create(AT_FDCWD, path, list->mode, list->text, strlen(list->text));
		else
			r = mkdir(path, list->mode) < 0 ? -errno : 0;
		r = r ?: identity_give(identity, path, 0);
	}
	return r;
}

int toolset_stage(const char *root, const struct identity *identity, bool has_apt)
{
	int r = stage_all(root, for_images, identity);

	return r == 0 && has_apt ? stage_all(root, for_images_with_apt, identity) : r;
}
