#include "session/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>

#include "common/field.h"
#include "common/file.h"
#include "common/loop.h"
#include "common/own.h"
#include "common/text.h"
#include "session/tree.h"

#define NEW_RECORD "record"

static int make_layer(struct draft *draft)
{
	uint8_t random[LAYER_ID_BYTES];
	char id[LAYER_ID_SIZE];

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return -errno;
	text_hex(random, sizeof(random), id);

	AUTO_FREE char *path = must_format(CATALOG_LAYERS "/%s/" LAYER_FILES, id);
	int r = file_make_directories(draft->catalog->fd, path, 0700)
			?: layer_hold(&draft->layer, draft->catalog, id);
	if (r < 0)
		return r;

	draft->files_fd = layer_open_files(draft->catalog, id);
	if (draft->files_fd < 0)
		return draft->files_fd;
	return fchmod(draft->files_fd, 0755) < 0 ? -errno : 0;
}

int draft_init(struct draft *draft, const struct catalog *catalog, struct fault *fault)
{
	/* Keeps collectors away for the moment in which the new directory has no holder. */
	AUTO_CLOSE int lock_fd = catalog_lock(catalog, LOCK_SH, fault);
	if (lock_fd < 0)
		return lock_fd;

	draft->catalog = catalog;
	int r = make_layer(draft);
	return r < 0 ? fault_errno(fault, r, "Cannot make a layer in %s", catalog->path) : 0;
}

/* The files go while it is still held. What stays after an error is for layer_collect. */
static void discard(struct draft *draft)
{
	AUTO_CLOSE int dir_fd = layer_open(draft->catalog, draft->layer.id);
	AUTO_CLOSE int layers_fd = tree_open(draft->catalog->fd, CATALOG_LAYERS);

	if (dir_fd < 0 || layers_fd < 0 || tree_remove(dir_fd, LAYER_FILES) < 0)
		return;
	layer_release(&draft->layer);
	tree_remove(layers_fd, draft->layer.id);
}

void draft_finish(struct draft *draft)
{
	close_fd(&draft->files_fd);
	if (draft->layer.lock_fd >= 0 && !draft->is_published)
		discard(draft);
	layer_release(&draft->layer);
}

static int write_record(const struct draft *scratch, const struct publication *publication,
			struct fault *fault)
{
	AUTO_FREE char *text = json_dumps(publication->record, JSON_COMPACT);

	if (text && strlen(text) > RECORD_SIZE_MAX)
		return fault_set(fault, FAULT_TOO_LARGE,
				 "The record of the %s \"%s\" would be over %zu KiB.",
				 record_noun(publication->kind), publication->name,
				 RECORD_SIZE_MAX / KIB);

	int r = text ? file_create(scratch->files_fd, NEW_RECORD, 0600, text, strlen(text))
		     : -ENOMEM;

	/* A descriptor may not hear of a write that had failed before it was opened. */
	const struct draft *oldest = publication->draft_count > 0 ? publication->drafts : scratch;
	if (r == 0 && syncfs(oldest->files_fd) < 0)
		r = -errno;
	if (r < 0)
		return fault_errno(fault, r, "Cannot write the %s \"%s\" to %s",
				   record_noun(publication->kind), publication->name,
				   scratch->catalog->path);
	return 0;
}

static int check_layers(const struct catalog *catalog, const struct publication *publication,
			struct fault *fault)
{
	AUTO_JSON json_t *layers = record_layers(publication->kind, publication->record);

	for (size_t i = 0; i < json_array_size(layers); i++) {
		AUTO_CLOSE int fd =
			layer_open(catalog, json_string_value(json_array_get(layers, i)));

		if (fd < 0)
			return fault_errno(fault, fd, "Cannot find a layer of the %s \"%s\"",
					   record_noun(publication->kind), publication->name);
	}
	return 0;
}

static int give_name(const struct draft *scratch, const struct publication *publication,
		     struct fault *fault)
{
	const struct catalog *catalog = scratch->catalog;
	AUTO_FREE char *path =
		must_format("%s/%s", catalog_directory(publication->kind), publication->name);

	AUTO_CLOSE int lock_fd = catalog_lock(catalog, LOCK_EX, fault);
	if (lock_fd < 0 ||
	    catalog_check_vacancy(catalog, publication->kind, publication->name,
				  publication->replace, fault) < 0 ||
	    check_layers(catalog, publication, fault) < 0)
		return -EINVAL;
	if (renameat(scratch->files_fd, NEW_RECORD, catalog->fd, path) < 0)
		return fault_errno(fault, -errno, "Cannot write %s/%s", catalog->path, path);

	for (size_t i = 0; i < publication->draft_count; i++)
		publication->drafts[i].is_published = true;

	int r = catalog_sync_names(catalog, publication->kind);
	return r < 0 ? fault_errno(fault, r, "Cannot sync %s/%s", catalog->path, path) : 0;
}

int draft_publish(const struct catalog *catalog, const struct publication *publication,
		  struct fault *fault)
{
	AUTO_DRAFT struct draft scratch = DRAFT_EMPTY;
	json_t *record = publication->record;

	json_object_set_new(record, "version", json_integer(RECORD_VERSION));
	if (!field_exists(record, "created"))
		json_object_set_new(record, "created", json_real(loop_wall_time()));

	return store_check_name(record_noun(publication->kind), publication->name, fault)
		       ?: record_check(publication->kind, publication->name, record, fault)
		       ?: draft_init(&scratch, catalog, fault)
		       ?: write_record(&scratch, publication, fault)
		       ?: give_name(&scratch, publication, fault);
}
