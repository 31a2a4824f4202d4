/* What all the connections of the one session share. It lasts as long as the process. */
#pragma once

#include "proxy/ask.h"
#include "proxy/audit.h"
#include "proxy/dial.h"
#include "proxy/names.h"
#include "proxy/policy.h"
#include "proxy/secrets.h"
#include "proxy/trust.h"

struct proxy {
	struct policy policy;
	struct names names;
	struct audit *audit;
	struct dialer dialer;
	struct secrets secrets;
	struct trust *trust;
	struct questions questions;
	struct notices notices;
	LIST_HEAD(, connection) connections;
	size_t connection_count;
};
