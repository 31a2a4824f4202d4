#include "manager/notify.h"

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/log.h"
#include "common/own.h"

#define READY "READY=1"

static int notify_fd = -1;

/* A name that starts with "@" is abstract. */
static int connect_to(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strlen(name);

	if (length >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, name, length);
	if (name[0] == '@')
		address.sun_path[0] = '\0';

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address,
			      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) < 0)
		return -errno;
	return take_fd(&fd);
}

void notify_init(void)
{
	const char *name = getenv("NOTIFY_SOCKET");
	if (!name || !*name)
		return;

	int fd = connect_to(name);
	if (fd < 0)
		log_errno(fd, "warning: cannot reach NOTIFY_SOCKET");
	else
		notify_fd = fd;
}

void notify_ready(void)
{
	if (notify_fd >= 0 && write(notify_fd, READY, strlen(READY)) < 0)
		log_errno(-errno, "warning: cannot write to NOTIFY_SOCKET");
	close_fd(&notify_fd);
}
