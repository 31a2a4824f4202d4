/* Session ids, which are NODE-HEX, and the short forms that a person types for them. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/fault.h"
#include "common/limits.h"

/* A node's name, a hyphen and all 32 hex digits. Such an id is safe in a URL and a file name. */
bool id_is_whole(const char *text);

/*
 * Whether a word that could also be a key, a method or a program is meant as an id: at least four
 * hex digits, or a node's name, a hyphen and any number of them.
 */
bool id_is_likely(const char *word);

/* Whether prefix starts a whole id, or its hex part. The empty prefix starts nothing. */
bool id_matches(const char *id, const char *prefix);

/* Finds the one of sessions, as in session.list, that prefix matches. NULL matches them all. */
int id_choose(const json_t *sessions, const char *prefix, char ret[SESSION_ID_SIZE],
	      struct fault *fault);

/* A ticket is ID.ROLE.MORE. Returns what follows its id's dot, or NULL if token is no ticket. */
const char *id_from_ticket(const char *token, char ret[SESSION_ID_SIZE]);
