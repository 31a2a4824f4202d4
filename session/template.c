#include "session/template.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "common/file.h"
#include "common/limits.h"
#include "common/own.h"
#include "session/network.h"
#include "session/toolset.h"
#include "session/tree.h"

#define ROOT TEMPLATE_ROOT "/"
#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

_Static_assert(AGENT_UID == 1000, "passwd and group below name it");

static const char *const directories[] = {
	TEMPLATE_STAGE,
	TEMPLATE_USR,
	TEMPLATE_DPKG,
	ROOT "dev",
	ROOT "etc/chromium.d",
	ROOT "etc/profile.d",
	ROOT "etc/ssl",
	ROOT "media",
	ROOT "mnt",
	ROOT "opt",
	ROOT "proc",
	ROOT "srv",
	ROOT "sys",
	ROOT "tmp",
	ROOT "usr",
	ROOT "var/cache",
	ROOT "var/lib/dpkg",
	ROOT "var/lib/xkb",
};

/*
 * What is copied from the host, by directory. Nothing is here in which operators keep passwords,
 * proxies or policy: no apt, pip or git settings, no shell profiles, and nothing of Chromium's.
 */
static const struct copied {
	const char *directory;
	const char *const *patterns;
} copies[] = {
	{ "/etc", PATTERNS("adduser.conf", "alternatives", "bindresvport.blacklist",
			   "ca-certificates.conf", "debconf.conf", "debian_version", "dpkg",
			   "fonts", "gai.conf", "groff", "gtk-3.0", "host.conf", "ImageMagick-*",
			   "inputrc", "java-*", "ld.so.cache", "ld.so.conf*", "locale.alias",
			   "login.defs", "magic", "magic.mime", "manpath.config", "mime.types",
			   "os-release", "pam.d", "protocols", "python3*", "security", "services",
			   "shells", "skel", "terminfo", "ucf.conf", "vim", "X11", "xdg") },
	{ "/etc/ssl", PATTERNS("certs", "openssl.cnf") },
	{ "/var/cache", PATTERNS("fontconfig") },
};

/* Links into /usr, on the hosts that have them. */
static const char *const top_links[] = { "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32" };

static const struct {
	const char *path;
	const char *target;
} links[] = {
	{ ROOT "etc/localtime", "/usr/share/zoneinfo/Etc/UTC" },
	{ ROOT "etc/mtab", "../proc/self/mounts" },
	{ ROOT "var/lock", "/run/lock" },
	{ ROOT "var/run", "/run" },
};

static const struct {
	const char *path;
	mode_t mode;
	const char *text;
} files[] = {
	{ ROOT "etc/passwd", 0644,
	  "root:x:0:0:root:/root:/bin/bash\n"
	  "daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin\n"
	  "man:x:6:12:man:/var/cache/man:/usr/sbin/nologin\n"
	  "www-data:x:33:33:www-data:/var/www:/usr/sbin/nologin\n"
	  "_apt:x:42:65534::/nonexistent:/usr/sbin/nologin\n"
	  "agent:x:1000:1000:agent:" AGENT_HOME ":/bin/bash\n"
	  "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n" },
	{ ROOT "etc/group", 0644,
	  "root:x:0:\ndaemon:x:1:\nadm:x:4:\ntty:x:5:\nmail:x:8:\nman:x:12:\nsudo:x:27:\n"
	  "www-data:x:33:\nshadow:x:42:\nutmp:x:43:\nstaff:x:50:\nusers:x:100:\nagent:x:1000:\n"
	  "nogroup:x:65534:\n" },
	{ ROOT "etc/shadow", 0600, "root:*:::::::\nagent:*:::::::\n" },
	{ ROOT "etc/hostname", 0644, SESSION_HOSTNAME "\n" },
	{ ROOT "etc/hosts", 0644,
	  "127.0.0.1 localhost\n127.0.1.1 " SESSION_HOSTNAME "\n::1 localhost ip6-localhost\n" },
	{ ROOT "etc/resolv.conf", 0644, "nameserver " NETWORK_GATEWAY "\n" },
	{ ROOT "etc/nsswitch.conf", 0644,
	  "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\nnetworks: files\n"
	  "protocols: files\nservices: files\n" },
	{ ROOT "etc/timezone", 0644, "Etc/UTC\n" },
	{ ROOT "etc/profile", 0644,
	  "[ -n \"$BASH\" ] && [ -n \"$PS1\" ] && . /etc/bash.bashrc\n"
	  "for script in /etc/profile.d/*.sh; do [ -r \"$script\" ] && . \"$script\"; done\n"
	  "unset script\n" },
	{ ROOT "etc/bash.bashrc", 0644, "[ -n \"$PS1\" ] && PS1='\\u@\\h:\\w\\$ '\n" },

	/* Debian's /usr/bin/chromium fails if this directory is empty. */
	{ ROOT "etc/chromium.d/README", 0644, "/usr/bin/chromium sources the other files here.\n" },

	/* A file in a middle layer hides the directory below it, with no need for attributes. */
	{ TEMPLATE_USR "/local", 0644, "" },

	/* The host's overrides name users that a session does not have, which stops dpkg. */
	{ TEMPLATE_DPKG "/statoverride", 0644, "" },
};

struct copy_job {
	const char *const *patterns;
	int to_fd;
};

static int copy_if_listed(int from_fd, const char *name, void *context)
{
	const struct copy_job *job = context;

	for (const char *const *pattern = job->patterns; *pattern; pattern++)
		if (fnmatch(*pattern, name, 0) == 0)
			return tree_copy_public(from_fd, job->to_fd, name);
	return 0;
}

static int copy_from_host(int template_fd, const struct copied *copied)
{
	AUTO_FREE char *path = must_format(TEMPLATE_ROOT "%s", copied->directory);
	AUTO_CLOSE int to_fd = tree_open(template_fd, path);
	if (to_fd < 0)
		return to_fd;

	AUTO_CLOSE int from_fd = open(copied->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (from_fd < 0)
		return errno == ENOENT ? 0 : -errno;
	return tree_list(from_fd, copy_if_listed, &(struct copy_job){ copied->patterns, to_fd });
}

static int copy_top_link(int template_fd, const char *host_path)
{
	AUTO_FREE char *target = realpath(host_path, NULL);
	AUTO_FREE char *path = must_format(TEMPLATE_ROOT "%s", host_path);

	if (!target || strncmp(target, "/usr/", strlen("/usr/")) != 0)
		return 0;
	return symlinkat(target + 1, template_fd, path) < 0 ? -errno : 0;
}

static int make_own_files(int template_fd)
{
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(directories) && r == 0; i++)
		r = file_make_directories(template_fd, directories[i], 0755);
	for (size_t i = 0; i < ARRAY_SIZE(files) && r == 0; i++)
		r = file_create(template_fd, files[i].path, files[i].mode, files[i].text,
				strlen(files[i].text));
	for (size_t i = 0; i < ARRAY_SIZE(links) && r == 0; i++)
		r = symlinkat(links[i].target, template_fd, links[i].path) < 0 ? -errno : 0;
	for (size_t i = 0; i < ARRAY_SIZE(top_links) && r == 0; i++)
		r = copy_top_link(template_fd, top_links[i]);
	if (r < 0)
		return r;

	AUTO_CLOSE int root_fd = tree_open(template_fd, TEMPLATE_ROOT);
	return root_fd < 0 ? root_fd : toolset_install(root_fd);
}

int template_build(int template_fd, struct fault *fault)
{
	int r = make_own_files(template_fd);
	if (r < 0)
		return fault_errno(fault, r, "Cannot write the sessions' root file system");

	for (size_t i = 0; i < ARRAY_SIZE(copies); i++) {
		r = copy_from_host(template_fd, &copies[i]);
		if (r < 0)
			return fault_errno(fault, r, "Cannot copy what sessions need from %s",
					   copies[i].directory);
	}
	return 0;
}
