/*
 * The record of an image or a snapshot: a JSON object that names layers. docs/store.md has the
 * format. Members that are not known here are kept, so one can be added without a new version.
 *
 *   image     version, created, size, layer, digest; optionally env and workdir
 *   snapshot  version, created, size, layers (from the top down), base; optionally taken_on
 *   base      {host: FINGERPRINT}, or the image's record with its name as `image`
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"
#include "common/limits.h"

#define RECORD_VERSION 1
#define RECORD_SIZE_MAX MIB

/* How deep snapshots of snapshots go. An overlay's options have to name them all in 4 KiB. */
#define RECORD_LAYERS_MAX 250

/* A layer's id is 32 hex digits. */
#define LAYER_ID_BYTES 16
#define LAYER_ID_SIZE (2 * LAYER_ID_BYTES + 1)

enum record_kind {
	RECORD_IMAGE,
	RECORD_SNAPSHOT,
	RECORD_KIND_COUNT,
};

/* "image" or "snapshot". */
const char *record_noun(enum record_kind kind);

bool record_layer_id_is_valid(const char *id);

/* Another version gives unsupported, and too many layers too_large. name is for the message. */
int record_check(enum record_kind kind, const char *name, const json_t *record,
		 struct fault *fault);

/* Parses and checks. The caller owns *ret. */
int record_parse(enum record_kind kind, const char *name, const void *data, size_t size,
		 json_t **ret, struct fault *fault);

/* A new array with every layer that a checked record needs, from the top down: the image's last. */
json_t *record_layers(enum record_kind kind, const json_t *record);
