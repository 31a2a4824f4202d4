/* How a `setup` script is run, by the manager or, after --copy, by the command line. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"
#include "common/fault.h"
#include "common/limits.h"

#define SCRIPT_SIZE_MAX MIB
#define SCRIPT_TIMEOUT_DEFAULT_S 1800

/* Fills out with the script as it is to run. */
int script_clean(const char *text, struct buffer *out);

/* The parameters of an exec.run that has the clean script as its input. */
json_t *script_run_params(const struct buffer *script, double timeout_s);

/* Those of an exec.run that prints the end of the script's output. */
json_t *script_quote_params(void);

/* Fills fault from the result of the first call and the output of the second. */
void script_explain(struct fault *fault, const json_t *result, const char *output, size_t size);
