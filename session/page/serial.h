/* Numbers that count from 1, and that a later page worker of the session does not give again. */
#pragma once

#include <jansson.h>

/* Only name is set at first. It is part of a file's name. */
struct serial {
	const char *name;
	json_int_t last;
	json_int_t reserved; /* The file says that those up to here are taken. */
};

json_int_t serial_next(struct serial *serial);

/* No number above this one has been given. */
json_int_t serial_last(const struct serial *serial);
