/* What all the connections of the one session share. It lasts as long as the process. */
#pragma once

#include "proxy/audit.h"
#include "proxy/dial.h"
#include "proxy/names.h"
#include "proxy/policy.h"

struct proxy {
	struct policy policy;
	struct names names;
	struct audit *audit;
	struct dialer dialer;
	size_t connection_count;
};
