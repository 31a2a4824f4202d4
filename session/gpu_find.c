#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "common/field.h"
#include "common/log.h"
#include "common/own.h"
#include "session/driver.h"
#include "session/gpu.h"
#include "session/utility.h"

#define CANDIDATES "/dev/{nvidia*,dri/*,kfd}"
#define CUDA_MEMORY_NODE "/dev/nvidia-uvm"

/* Between them, every distribution's loader looks in one of these. */
static const char *const library_places[] = { "/usr/lib", "/usr/lib64" };

static const char *const tools[] = {
	"nvidia-smi",
	"nvidia-debugdump",
	"nvidia-cuda-mps-control",
	"nvidia-cuda-mps-server",
};

/* By these, Vulkan, EGL, OpenCL and OptiX find the driver. */
static const struct {
	const char *place;
	const char *name;
} settings[] = {
	{ "/usr/share", "vulkan/icd.d/nvidia_icd.json" },
	{ "/usr/share", "vulkan/icd.d/nvidia_icd.x86_64.json" },
	{ "/usr/share", "vulkan/icd.d/nvidia_icd.aarch64.json" },
	{ "/usr/share", "vulkan/implicit_layer.d/nvidia_layers.json" },
	{ "/usr/share", "glvnd/egl_vendor.d/10_nvidia.json" },
	{ "/usr/share", "nvidia/nvoptix.bin" },
	{ "/etc", "OpenCL/vendors/nvidia.icd" },
};

static const char *const setting_sources[] = { "/etc", "/usr/local/share", "/usr/share" };

/* CUDA's library has this done on first use, which it cannot from inside a session. */
static void load_cuda_module(void)
{
	static const char *const command[] = { "nvidia-modprobe", "-u", "-c", "0", NULL };
	AUTO_BUFFER struct buffer output = { 0 };
	struct fault fault;

	if (access("/dev/nvidiactl", F_OK) == 0 && access(CUDA_MEMORY_NODE, F_OK) < 0 &&
	    utility_run(command, -1, &output, &fault) < 0)
		log_warning("CUDA will not work without " CUDA_MEMORY_NODE ". %s", fault.message);
}

struct census {
	json_t *nodes;
	size_t counts[DRIVER_NODE_COUNT];
	json_t *closed; /* The first GPU that this user may not open. */
};

static void count_node(struct census *census, const char *path)
{
	enum driver_node kind = driver_classify_node(path);
	struct stat status;

	if (kind == DRIVER_NODE_NONE || stat(path, &status) < 0 || !S_ISCHR(status.st_mode))
		return;
	if (access(path, R_OK | W_OK) == 0) {
		json_array_append_new(census->nodes, json_string(path));
		census->counts[kind]++;
	} else if (!census->closed) {
		census->closed = json_string(path);
	}
}

static int take_census(struct census *census, struct fault *fault)
{
	glob_t found = { 0 };

	if (glob(CANDIDATES, GLOB_BRACE, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			count_node(census, found.gl_pathv[i]);
	globfree(&found);

	AUTO_JSON json_t *closed = take_ptr(&census->closed);
	if (census->counts[DRIVER_NODE_NVIDIA_GPU] + census->counts[DRIVER_NODE_RENDER_GPU] > 0)
		return 0;
	if (closed)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "The manager's user may not open %s: add that user to its group, "
				 "or start deskbox as root.",
				 json_string_value(closed));
	return fault_set(fault, FAULT_UNSUPPORTED,
			 "This machine has no GPU: there is no /dev/nvidia0 or the like, and no "
			 "render node in /dev/dri. Leave out \"gpu\".");
}

/* Returns whether the host has that file. */
static bool add_file(json_t *files, const char *directory, const char *name, const char *source)
{
	AUTO_FREE char *place = must_format("%s/%s", directory, name);
	struct stat status;

	return source && stat(source, &status) == 0 && S_ISREG(status.st_mode) &&
	       json_object_set_new(files, place, json_string(source)) == 0;
}

static bool add_file_from(json_t *files, const char *directory, const char *name, const char *from)
{
	AUTO_FREE char *source = must_format("%s/%s", from, name);

	return add_file(files, directory, name, source);
}

/* A driver outside /usr has its tools beside its libraries, or in a `bin` beside their folder. */
static void add_tools(json_t *files, const char *library)
{
	AUTO_FREE char *beside = must_format("%.*s", (int)(basename(library) - library), library);
	AUTO_FREE char *above = must_format("%s../bin", beside);

	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		AUTO_FREE char *installed = utility_find(tools[i]);

		if (!add_file(files, "/usr/bin", tools[i], installed) &&
		    !add_file_from(files, "/usr/bin", tools[i], above))
			add_file_from(files, "/usr/bin", tools[i], beside);
	}
}

static void add_settings(json_t *files)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		for (size_t j = 0; j < ARRAY_SIZE(setting_sources); j++)
			if (add_file_from(files, settings[i].place, settings[i].name,
					  setting_sources[j]))
				break;
}

static int find_nvidia_files(json_t *files, struct fault *fault)
{
	static const char *const command[] = { "ldconfig", "-p", NULL };
	AUTO_BUFFER struct buffer listing = { 0 };
	const char *name, *last = NULL;
	json_t *path;

	int r = utility_run(command, -1, &listing, fault);
	if (r < 0)
		return r;

	AUTO_JSON json_t *libraries = driver_select_libraries((const char *)listing.data);
	json_object_foreach(libraries, name, path)
		for (size_t i = 0; i < ARRAY_SIZE(library_places); i++)
			if (add_file(files, library_places[i], name, json_string_value(path)))
				last = json_string_value(path);
	if (!last)
		return fault_set(fault, FAULT_UNSUPPORTED,
				 "This machine has an NVIDIA GPU, but `ldconfig -p` lists none of "
				 "its driver's libraries: install them, or add their directory to "
				 "/etc/ld.so.conf.d and run `sudo ldconfig`.");

	add_tools(files, field_text(libraries, "libnvidia-ml.so.1") ?: last);
	add_settings(files);
	return 0;
}

int gpu_find(struct gpu *ret, struct fault *fault)
{
	AUTO_JSON json_t *nodes = json_array();
	AUTO_JSON json_t *files = json_object();
	struct census census = { .nodes = nodes };

	load_cuda_module();

	int r = take_census(&census, fault);
	if (r == 0 && census.counts[DRIVER_NODE_NVIDIA_GPU] > 0)
		r = find_nvidia_files(files, fault);
	if (r == 0)
		*ret = (struct gpu){ take_ptr(&nodes), take_ptr(&files) };
	return r;
}

void gpu_finish(struct gpu *gpu)
{
	json_decref(take_ptr(&gpu->nodes));
	json_decref(take_ptr(&gpu->files));
}
