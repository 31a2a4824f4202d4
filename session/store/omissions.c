#include "session/store/omissions.h"

#include <stdio.h>

#include "common/log.h"

static const char *const descriptions[OMISSION_COUNT] = {
	[OMITTED_DEVICE] = "device nodes and sockets are left out",
	[OMITTED_OVERLAY_ATTRIBUTE] = "overlay attributes are left out",
	[OMITTED_CAPABILITY] = "file capabilities are left out, since only root can store them",
	[OMITTED_ATTRIBUTE] = "ACLs and extended attributes that cannot be kept are left out",
	[OMITTED_OWNER] = "owners and groups outside 0 to 65534 have become 65534",
};

void omissions_add(struct omissions *omissions, enum omission kind, const char *path)
{
	if (omissions->kinds[kind].count++ == 0)
		snprintf(omissions->kinds[kind].first, sizeof(omissions->kinds[kind].first), "%s",
			 path);
}

void omissions_log(const struct omissions *omissions)
{
	for (size_t kind = 0; kind < OMISSION_COUNT; kind++) {
		size_t count = omissions->kinds[kind].count;
		const char *first = omissions->kinds[kind].first;

		if (count == 1)
			log_warning("%s: /%s", descriptions[kind], first);
		else if (count > 1)
			log_warning("%s: /%s and %zu more", descriptions[kind], first, count - 1);
	}
}
