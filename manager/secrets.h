/*
 * The `secrets` of session.create. The manager checks their names and makes their placeholders. The
 * values pass through it to the proxy, which checks the rest, and are kept nowhere else.
 */
#pragma once

#include "manager/param.h"

#define SECRETS_MAX 64

/* One entry of the list. */
extern const struct param secrets_entry;

/* Adds a `placeholder` to each entry of params. Entries with one name share it. */
int secrets_prepare(json_t *params, struct fault *fault);

/* A new object from each name to its placeholder, for params that have been prepared. */
json_t *secrets_placeholders(const json_t *params);
