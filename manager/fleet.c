#include "manager/fleet.h"

#include "common/text.h"

#define DEFAULT_NAME "local"

static const char *given_name;

void fleet_init(const char *name)
{
	given_name = name;
}

const char *fleet_given_name(void)
{
	return given_name;
}

const char *fleet_name(void)
{
	return given_name ?: DEFAULT_NAME;
}

int fleet_check_node(const char *name, struct fault *fault)
{
	if (text_equal(name, fleet_name()))
		return 0;
	return fault_set(fault, FAULT_NOT_FOUND,
			 "This is the node \"%s\", and not \"%s\"; check the name, and that the "
			 "load balancer has that node.",
			 fleet_name(), name);
}

int fleet_check_session(const char *id, struct fault *fault)
{
	char owner[NODE_NAME_SIZE];

	if (!node_from_session(id, owner) || text_equal(owner, fleet_name()))
		return 0;
	return fault_set(
		fault, FAULT_NOT_FOUND,
		"The session %s belongs to the node \"%s\", and this is \"%s\"; call it at "
		"/v1/sessions/%s/rpc, on that node or through a load balancer that has it.",
		id, owner, fleet_name(), id);
}
