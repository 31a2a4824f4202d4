/* The certificate authorities of --upstream-ca. */
#pragma once

#include <jansson.h>

#include "common/fault.h"

/*
 * Appends each certificate of a PEM file to list, as the base64 of DER. All else in the file is
 * left behind, since sessions get the list and the file may hold a key too.
 */
int roots_read(const char *path, json_t *list, struct fault *fault);
