#include "clients/cli/browser.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "clients/cli/environment.h"
#include "common/file.h"
#include "common/own.h"
#include "common/spawn.h"
#include "common/text.h"

#define EXIT_NOT_FOUND 127

bool browser_is_wanted(void)
{
	return isatty(STDOUT_FILENO) &&
	       (environment_get("DISPLAY") || environment_get("WAYLAND_DISPLAY"));
}

static bool is_private_directory(const char *path)
{
	struct stat status;

	return path && path[0] == '/' && stat(path, &status) == 0 && status.st_uid == geteuid() &&
	       (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

/* The manager wrote the URL, and must not get to write markup or script into a local page. */
static int write_page(const char *path, const char *url)
{
	AUTO_BUFFER struct buffer page = { 0 };

	if ((!text_after(url, "http://") && !text_after(url, "https://")) || strpbrk(url, "\"<>"))
		return -EINVAL;

	int r = buffer_printf(&page,
			      "<!doctype html>\n<title>deskbox</title>\n"
			      "<meta http-equiv=\"refresh\" content=\"0; url=%s\">\n",
			      url);
	if (r < 0)
		return r;
	if (unlink(path) < 0 && errno != ENOENT)
		return -errno;
	return file_create(AT_FDCWD, path, 0600, page.data, page.size);
}

/* The browser may outlive this terminal, so it gets neither the terminal nor the token. */
static int start_opener(const char *path)
{
	static const int no_streams[] = { -1, -1, -1 };

	pid_t pid = spawn_fork();
	if (pid != 0)
		return pid < 0 ? pid : 0;

	unsetenv("DESKBOX_TOKEN");
	unsetenv("DESKBOX_UPSTREAM_PROXY");
	if (setsid() >= 0 && spawn_arrange(no_streams, ARRAY_SIZE(no_streams), NULL) == 0)
		execlp("xdg-open", "xdg-open", path, NULL);
	_exit(EXIT_NOT_FOUND);
}

int browser_open(const char *url, const char *name)
{
	const char *directory = environment_get("XDG_RUNTIME_DIR");

	if (!is_private_directory(directory))
		return -EPERM;

	AUTO_FREE char *path = must_format("%s/%s.html", directory, name);
	int r = write_page(path, url);
	return r < 0 ? r : start_opener(path);
}
