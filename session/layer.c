#include "session/layer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "common/field.h"
#include "common/own.h"
#include "session/tree.h"

struct sorting {
	json_t *named; /* Its keys are ids. */
	int trash_fd;
};

static int lock_layer(int dir_fd, int operation)
{
	AUTO_CLOSE int fd = openat(dir_fd, LAYER_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 || flock(fd, operation | LOCK_NB) < 0 ? -errno : take_fd(&fd);
}

int layer_open(const struct catalog *catalog, const char *id)
{
	AUTO_FREE char *path = must_format(CATALOG_LAYERS "/%s", id);

	return tree_open(catalog->fd, path);
}

int layer_open_files(const struct catalog *catalog, const char *id)
{
	AUTO_CLOSE int fd = layer_open(catalog, id);

	return fd < 0 ? fd : tree_open(fd, LAYER_FILES);
}

int layer_hold(struct layer *ret, const struct catalog *catalog, const char *id)
{
	AUTO_CLOSE int dir_fd = layer_open(catalog, id);

	int fd = dir_fd < 0 ? dir_fd : lock_layer(dir_fd, LOCK_SH);
	if (fd < 0)
		return fd;
	ret->lock_fd = fd;
	snprintf(ret->id, sizeof(ret->id), "%s", id);
	return 0;
}

void layer_release(struct layer *layer)
{
	if (layer->lock_fd >= 0)
		flock(layer->lock_fd, LOCK_UN);
	close_fd(&layer->lock_fd);
}

static int find_named(const struct catalog *catalog, enum record_kind kind, json_t *named,
		      struct fault *fault)
{
	AUTO_JSON json_t *names = NULL;

	if (catalog_names(catalog, kind, &names, fault) < 0)
		return -EINVAL;
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		AUTO_JSON json_t *record = NULL;

		if (catalog_read(catalog, kind, name, &record, fault) < 0)
			return -EINVAL;

		AUTO_JSON json_t *layers = record_layers(kind, record);
		for (size_t j = 0; j < json_array_size(layers); j++)
			if (json_object_set(named, json_string_value(json_array_get(layers, j)),
					    json_true()) < 0)
				return fault_errno(fault, -ENOMEM, "Cannot list the layers in use");
	}
	return 0;
}

/* Returns -EWOULDBLOCK for one that somebody holds or is removing. */
static int seize(int parent_fd, const char *id)
{
	AUTO_CLOSE int dir_fd = tree_open(parent_fd, id);

	return dir_fd < 0 ? dir_fd : lock_layer(dir_fd, LOCK_EX);
}

static int condemn_if_unused(int layers_fd, const char *id, void *context)
{
	const struct sorting *sorting = context;

	if (!record_layer_id_is_valid(id) || field_exists(sorting->named, id))
		return 0;

	AUTO_CLOSE int lock_fd = seize(layers_fd, id);
	if (lock_fd < 0)
		return 0;

	/* A draft's writer may have just removed it. */
	return renameat(layers_fd, id, sorting->trash_fd, id) < 0 && errno != ENOENT ? -errno : 0;
}

static int condemn(const struct catalog *catalog, int trash_fd, struct fault *fault)
{
	AUTO_JSON json_t *named = json_object();

	AUTO_CLOSE int lock_fd = catalog_lock(catalog, LOCK_EX, fault);
	if (lock_fd < 0)
		return lock_fd;
	for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
		if (find_named(catalog, kind, named, fault) < 0)
			return -EINVAL;

	AUTO_CLOSE int layers_fd = tree_open(catalog->fd, CATALOG_LAYERS);
	int r = layers_fd < 0 ? layers_fd
			      : tree_list(layers_fd, condemn_if_unused,
					  &(struct sorting){ named, trash_fd });
	return r < 0 ? fault_errno(fault, r, "Cannot sort the layers in %s", catalog->path) : 0;
}

/* The lock goes last. Whoever makes a new one in that moment finishes the removal. */
static int destroy(int trash_fd, const char *id, void *ret_error)
{
	AUTO_CLOSE int lock_fd = seize(trash_fd, id);
	if (lock_fd < 0)
		return 0;

	AUTO_CLOSE int dir_fd = tree_open(trash_fd, id);
	int r = dir_fd < 0 ? 0 : tree_remove(dir_fd, LAYER_FILES);
	if (r < 0)
		*(int *)ret_error = r;
	close_fd(&lock_fd);
	if (r == 0)
		tree_remove(trash_fd, id);
	return 0;
}

int layer_collect(const struct catalog *catalog, struct fault *fault)
{
	int error = 0;

	if (catalog->fd < 0)
		return 0;

	AUTO_CLOSE int trash_fd = tree_open(catalog->fd, CATALOG_TRASH);
	if (trash_fd < 0)
		return fault_errno(fault, trash_fd, "Cannot open %s/" CATALOG_TRASH, catalog->path);

	int condemned = condemn(catalog, trash_fd, fault);
	int r = tree_list(trash_fd, destroy, &error) ?: error;
	if (r < 0)
		return fault_errno(fault, r, "Cannot empty %s/" CATALOG_TRASH, catalog->path);
	return condemned;
}
