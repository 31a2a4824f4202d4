#include "session/guest/environment.h"

#include <string.h>

#include "common/field.h"
#include "common/own.h"
#include "session/guest/region.h"
#include "session/guest/roots.h"
#include "session/guest/shell.h"
#include "session/guest/words.h"

#define VARIABLES_MAX 4096

json_t *environment_new(const struct user *user, json_t *base)
{
	json_t *variables = json_pack("{ss}", "SHELL", shell_program());

	/* An image's HOME is that of another user. pip puts a user's programs in ~/.local/bin. */
	json_object_update(variables, base);
	json_object_update_new(
		variables, json_pack("{ss++ ss ss ss}", "PATH", user->home, "/.local/bin:",
				     field_text(base, "PATH") ?: ENVIRONMENT_SYSTEM_PATH, "HOME",
				     user->home, "USER", user->name, "LOGNAME", user->name));
	region_set_variables(variables);
	roots_set_variables(variables);
	return variables;
}

int environment_check(json_t *variables, struct fault *fault)
{
	const char *name;
	json_t *value;

	if (json_object_size(variables) > VARIABLES_MAX)
		return fault_set(fault, FAULT_TOO_LARGE, "\"env\" has more than %d variables.",
				 VARIABLES_MAX);

	json_object_foreach(variables, name, value) {
		if (!name[0] || strchr(name, '='))
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "\"%.100s\" in \"env\" is not a variable's name, which "
					 "cannot be empty or hold \"=\".",
					 name);
		if (!json_is_string(value) || words_check(value, name, fault) < 0)
			return fault_set(fault, FAULT_INVALID_PARAMS,
					 "\"%.100s\" in \"env\" must be text with no NUL character "
					 "in it.",
					 name);
	}
	return 0;
}

int environment_enter(json_t *variables)
{
	const char *name;
	json_t *value;

	clearenv();
	json_object_foreach(variables, name, value)
		if (setenv(name, json_string_value(value), 1) < 0)
			return -errno;
	return 0;
}
