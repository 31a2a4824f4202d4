/* One line on standard error for each call, whatever bytes the arguments hold. */
#pragma once

/* What each line starts with, such as "deskbox". The caller keeps name alive. */
void log_init(const char *name);

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Logs "what: the text of error", and returns error, which is a negative errno. */
int log_errno(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));
