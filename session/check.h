/* What a session needs of a machine, in one table for the launcher and for `deskbox doctor`. */
#pragma once

#include <stdbool.h>

#include "common/fault.h"
#include "session/cgroup.h"
#include "session/identity.h"
#include "session/stack.h"

/* What the checks work with. Only the thorough ones use more than the identity. */
struct check_context {
	struct identity identity;
	int template_fd;
	const struct cgroup *cgroup_parent;
	const struct stack *image; /* Where the desktop's programs are, or NULL for the host. */
};

struct check;

/* Runs in a child process of its own, so it may unshare and drop what it likes. */
typedef int check_fn(const struct check *check, const struct check_context *context,
		     struct fault *fault);

struct check {
	const char *name;
	bool required;	    /* No session can start without it. */
	bool sandbox_needs; /* No sandbox can be built without it. */
	bool needs_sandbox; /* The thorough part builds one. */
	bool is_desktop;    /* A program of the desktop, which an image can provide. */

	/* Either may be NULL. The quick one takes a few milliseconds. */
	check_fn *quick;
	check_fn *thorough;

	const char *subject; /* What those functions try: a program, or a limit. */
	const char *script;  /* For a program, a line of bash that uses it. */
	const char *fix;     /* A sentence. */
};

/* Ends with { 0 }. What a sandbox needs comes before what needs a sandbox. */
extern const struct check checks[];

/* Runs the quick part, and if asked the thorough one. The fault says what failed, not the fix. */
int check_run(const struct check *check, const struct check_context *context, bool thorough,
	      struct fault *fault);

/* Whether the host's /usr has the desktop's programs. The fault names the first that it lacks. */
int check_host_desktop(struct fault *fault);

/* The check on id-mapping, which decides what root inside may write. */
#define CHECK_ID_MAPPING "id-mapped layers"

/* How to get cgroups that deskbox may use. */
#define CHECK_CGROUP_FIX                                                                           \
	"On a host, start deskbox under `systemd-run --user --scope -p Delegate=yes` (no --user "  \
	"as root), or name a delegated cgroup with --cgroup. In a container, limit the container " \
	"as a whole, as docs/docker.md shows."
