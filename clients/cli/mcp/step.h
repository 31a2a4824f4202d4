/* Tools that act through `step`, and tell the model how the screen is afterwards. */
#pragma once

#include "clients/cli/mcp/job.h"

/* Runs method, unless that is NULL, lets the screen settle, and ends the job. Takes params. */
void mcp_step(struct mcp_job *job, const char *method, json_t *params, bool wants_picture);

/* Ends the job with a picture of its `region`, or of the whole screen, without waiting. */
void mcp_step_look(struct mcp_job *job);
