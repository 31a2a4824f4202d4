/*
 * libuv and xcb refer to these, and in a static program the C library's own would load modules
 * from the session's root. We look up no user and no host, so these find nothing.
 */
#include <errno.h>
#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <stddef.h>

/* NOLINTBEGIN(readability-*): the C library has chosen the names and types. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

int getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
		struct addrinfo **ret)
{
	return EAI_FAIL;
}

void freeaddrinfo(struct addrinfo *list)
{
}

int getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size, struct passwd **ret)
{
	*ret = NULL;
	return ENOENT;
}

int getgrgid_r(gid_t gid, struct group *entry, char *buffer, size_t size, struct group **ret)
{
	*ret = NULL;
	return ENOENT;
}
/* NOLINTEND(readability-*) */
