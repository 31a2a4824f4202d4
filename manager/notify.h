/* Telling systemd that the manager is ready, so that `systemctl start` returns only then. */
#pragma once

/* Connects to $NOTIFY_SOCKET, if that is set. Call it before the seccomp filter is loaded. */
void notify_init(void);

/* Does nothing without that socket. */
void notify_ready(void);
