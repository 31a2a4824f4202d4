/* A set of hashes, which stand for paths so that memory does not grow with their length. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeroes is empty. */
struct hashset {
	void *tree;
};

void hashset_finish(struct hashset *set);
int hashset_add(struct hashset *set, uint64_t hash);
bool hashset_has(const struct hashset *set, uint64_t hash);
