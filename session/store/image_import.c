#include "session/store/image_import.h"

#include "common/field.h"
#include "common/own.h"

static const struct option_spec options[] = {
	{ "replace", 0, OPTION_FLAG, NULL, "Replace an image of that name." },
	{ "tag", 0, OPTION_TEXT, "TAG", "Take this image from an archive that holds several." },
	UNPACKER_OPTIONS,
	{ 0 },
};

int image_publish(struct job *job, const char *name, bool replace, struct unpacked *unpacked)
{
	AUTO_JSON json_t *record =
		json_pack("{ss ss sI sO* sO*}", "layer", unpacked->drafts[0].layer.id, "digest",
			  unpacked->digest, "size", (json_int_t)unpacked->size, "env",
			  json_object_get(unpacked->about, "env"), "workdir",
			  json_object_get(unpacked->about, "workdir"));
	const struct publication publication = {
		.kind = RECORD_IMAGE,
		.name = name,
		.replace = replace,
		.record = record,
		.drafts = unpacked->drafts,
		.draft_count = 1,
	};

	return draft_publish(&job->catalog, &publication, &job->fault);
}

static int import(struct job *job)
{
	const char *name = job_word(job, 0);
	bool replace = field_is_true(job->options, "replace");
	AUTO_UNPACKED struct unpacked unpacked = { 0 };

	if (store_check_name("image", name, &job->fault) < 0)
		return -EINVAL;

	AUTO_CLOSE int fd = unpacker_open(job_word(job, 1), &job->fault);
	if (fd < 0 || job_open(job, true) < 0 ||
	    catalog_check_vacancy(&job->catalog, RECORD_IMAGE, name, replace, &job->fault) < 0)
		return -EINVAL;

	/* An import that was killed may have left the room that this one needs. */
	job_collect(job);

	const struct unpacker_request request = {
		.archive_fd = fd,
		.tag = field_text(job->options, "tag"),
	};
	if (unpacker_run(job, &request, &unpacked) < 0 ||
	    image_publish(job, name, replace, &unpacked) < 0)
		return -EINVAL;
	printf("%s\n", unpacked.digest);
	return EXIT_SUCCESS;
}

const struct verb verb_image_import = {
	.name = "image import",
	.collects = true,
	.summary = "Make an image from a container image's archive, or from a tarball of a root.",
	.usage = "NAME FILE",
	.details =
		"FILE comes from `docker save`, is an OCI archive, or is a tarball of a root file\n"
		"system. It may be compressed, and - is standard input. Prints the image's "
		"digest.\n",
	.example = "docker save python:3.13 | deskbox image import python -\n"
		   "deskbox image import alpine alpine-minirootfs.tar.gz\n",
	.options = options,
	.words_min = 2,
	.words_max = 2,
	.run = import,
};
