#include "clients/cli/mcp/step.h"

#include "clients/cli/mcp/screen.h"
#include "common/field.h"
#include "common/own.h"
#include "common/text.h"

/* For a picture that is too large: each is tried in turn. */
static const int jpeg_qualities[] = { 80, 50, 20 };

static json_t *shot_options(const struct mcp_job *job)
{
	struct mcp_size shown = mcp_screen_shown(mcp_screen_of(job));

	return json_pack("{s[ii] sO* sb}", "fit", shown.width, shown.height, "region",
			 json_object_get(job->params, "region"), "enlarge",
			 field_exists(job->params, "region"));
}

static void on_picture(struct mcp_job *job, struct client_answer *answer)
{
	size_t *retakes = job->state = job->state ?: must_alloc(sizeof(*retakes));

	if (answer->data.size > MCP_IMAGE_MAX && *retakes < ARRAY_SIZE(jpeg_qualities)) {
		json_t *options = shot_options(job);

		json_object_update_new(options, json_pack("{ss si}", "format", "jpeg", "quality",
							  jpeg_qualities[(*retakes)++]));
		mcp_job_call(job, "screen.shot", options, on_picture);
		return;
	}
	if (answer->data.size > 0) {
		mcp_content_say(&job->content, "%s: %lldx%lld",
				field_exists(job->params, "region")
					? "Detail, whose pixels are not for pointing"
					: "Screenshot",
				field_integer(answer->result, "width"),
				field_integer(answer->result, "height"));
		mcp_content_set_image(&job->content, *retakes > 0 ? "jpeg" : "png", &answer->data);
	}
	mcp_job_end(job);
}

/* Points are in the screen's pixels, which the model does not know. The step tells the rest. */
static json_t *summarize(const json_t *step)
{
	static const char *const dropped[] = { "x", "y", "point", "blocked" };
	json_t *first = json_array_get(json_object_get(step, "results"), 0);
	json_t *summary = json_is_object(first) ? json_copy(first) : json_object();

	for (size_t i = 0; i < ARRAY_SIZE(dropped); i++)
		json_object_del(summary, dropped[i]);
	if (field_text(step, "url"))
		json_object_update_new(summary,
				       json_pack("{sO sO?}", "url", json_object_get(step, "url"),
						 "title", json_object_get(step, "title")));
	return summary;
}

static void on_stepped(struct mcp_job *job, struct client_answer *answer)
{
	const json_t *failed = json_object_get(answer->result, "failed");
	AUTO_JSON json_t *summary = summarize(answer->result);

	job->content.is_error = failed != NULL;
	if (failed)
		mcp_content_say(&job->content, "%s", field_text(failed, "message") ?: "It failed.");
	mcp_content_show(&job->content, summary);
	mcp_content_blocked(&job->content, json_object_get(answer->result, "blocked"));
	if (!field_is_true(answer->result, "settled"))
		mcp_content_say(&job->content, "The screen is still changing.");
	on_picture(job, answer);
}

void mcp_step(struct mcp_job *job, const char *method, json_t *params, bool wants_picture)
{
	AUTO_JSON json_t *owned = params;
	json_t *actions =
		method ? json_pack("[{ss sO}]", "method", method, "params", owned) : json_array();

	mcp_job_call(job, "step",
		     json_pack("{so so}", "actions", actions, "shot",
			       wants_picture ? shot_options(job) : json_false()),
		     on_stepped);
}

void mcp_step_look(struct mcp_job *job)
{
	mcp_job_call(job, "screen.shot", shot_options(job), on_picture);
}
