#include "session/driver.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

#include "common/own.h"
#include "common/text.h"

/* How ldconfig marks the libraries that our own programs could load. */
#if defined(__x86_64__)
#define ARCHITECTURE "(libc6,x86-64"
#elif defined(__aarch64__)
#define ARCHITECTURE "(libc6,AArch64"
#else
#define ARCHITECTURE "(libc6"
#endif

#define ARROW ") => "

/*
 * Left out on purpose: /dev/dri/card*, which can show and read the host's screens, and
 * /dev/nvidia-caps, the switches and /dev/nvidia-fs*, which reconfigure what others use.
 */
static const struct {
	const char *pattern;
	enum driver_node kind;
} nodes[] = {
	{ "/dev/nvidia+([0-9])", DRIVER_NODE_NVIDIA_GPU },
	{ "/dev/nvidia@(ctl|-uvm|-uvm-tools|-modeset)", DRIVER_NODE_NVIDIA_CONTROL },
	{ "/dev/dri/renderD+([0-9])", DRIVER_NODE_RENDER_GPU },
	{ "/dev/kfd", DRIVER_NODE_RENDER_CONTROL },
};

/* Only with a version: a bare libcuda.so may be the toolkit's stub, which is for linking. */
static const char *const wanted[] = {
	"libcuda.so.*",	   "libcudadebugger.so.*", "libnvcuvid.so.*",
	"libnvoptix.so.*", "libnvidia-*.so.*",	   "lib*_nvidia.so.*",
};

/* Named like the driver's, but of the container toolkit, the settings panel and the X server. */
static const char *const unwanted[] = {
	"libnvidia-container*",
	"libnvidia-gtk*",
	"libnvidia-wfb*",
	"libglxserver_*",
};

/* Programs load these without a version, though the driver does not promise those names. */
static const struct {
	const char *alias, *name;
} aliases[] = {
	{ "libcuda.so", "libcuda.so.1" },
	{ "libnvidia-ml.so", "libnvidia-ml.so.1" },
	{ "libnvidia-opticalflow.so", "libnvidia-opticalflow.so.1" },
};

enum driver_node driver_classify_node(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		if (fnmatch(nodes[i].pattern, path, FNM_EXTMATCH) == 0)
			return nodes[i].kind;
	return DRIVER_NODE_NONE;
}

static bool matches_any(const char *const *patterns, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], name, FNM_PATHNAME) == 0)
			return true;
	return false;
}

/* A line is "\tNAME (TAGS) => PATH". Of two with one name, the loader takes the first. */
static void select_line(json_t *libraries, char *line)
{
	char *tags = line + strspn(line, "\t");
	const char *name = strsep(&tags, " ");
	const char *arrow = tags ? strstr(tags, ARROW "/") : NULL;

	if (!arrow || !text_after(tags, ARCHITECTURE) || json_object_get(libraries, name) ||
	    !matches_any(wanted, ARRAY_SIZE(wanted), name) ||
	    matches_any(unwanted, ARRAY_SIZE(unwanted), name))
		return;

	const char *path = arrow + strlen(ARROW);
	if (!strstr(path, "/stubs/"))
		json_object_set_new(libraries, name, json_string(path));
}

json_t *driver_select_libraries(const char *listing)
{
	AUTO_FREE char *copy = must_strdup(listing);
	json_t *libraries = json_object();

	for (char *rest = copy; rest;)
		select_line(libraries, strsep(&rest, "\n"));
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		json_t *path = json_object_get(libraries, aliases[i].name);

		if (path)
			json_object_set(libraries, aliases[i].alias, path);
	}
	return libraries;
}
