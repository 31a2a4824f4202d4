/* Where a manager keeps its state, and so where its clients look for it. */
#pragma once

#include <stdbool.h>

#define STATE_SYSTEM_DIR "/var/lib/deskbox"

/* In the state directory. The files hold one line each. */
#define STATE_TOKEN_FILE "token"
#define STATE_URL_FILE "url"
#define STATE_DATA_PATH_FILE "data-dir" /* The absolute path of the latest manager's. */
#define STATE_SESSIONS_DIR "sessions"
#define STATE_ENDINGS_DIR "endings"
#define STATE_DATA_DIR "data" /* Unless --data-dir names another. */

/* Returns $XDG_STATE_HOME/deskbox or ~/.local/state/deskbox, to be freed, or NULL with no home. */
char *state_user_dir(void);

/* What `deskbox serve` uses for this user. Likewise. */
char *state_default_dir(void);

/* Whether a manager is running in that state directory. */
bool state_is_served(const char *state_dir);

/* The user's or else the system's, if a manager is running there, to be freed. Otherwise NULL. */
char *state_served_dir(void);

/* The data directory of the latest manager there, or the default one, to be freed. */
char *state_data_dir(const char *state_dir);

/*
 * For a command that needs no manager: that of state_dir, which may be NULL, or else of
 * DESKBOX_STATE_DIR, of the manager which runs, or of the one that this user would start. To be
 * freed, or NULL with no home.
 */
char *state_local_data_dir(const char *state_dir);
