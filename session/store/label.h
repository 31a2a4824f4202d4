/* What an exported snapshot says of itself, in its OCI manifest. docs/store.md has the format. */
#pragma once

#include <jansson.h>

#include "common/fault.h"

#define LABEL_VERSION "1"

/* The texts are borrowed. */
struct label {
	const char *name;
	double created;

	/* The base: an image with its digest, or else the host, whose fingerprint may be NULL. */
	const char *image, *digest;
	const char *host;
};

/* That of a checked record. */
struct label label_from_record(const char *name, const json_t *record);

/* Returns a new object of annotations. */
json_t *label_format(const struct label *label);

/* Believes nothing in them. Another version gives unsupported. */
int label_parse(const json_t *annotations, struct label *ret, struct fault *fault);
