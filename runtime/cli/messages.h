/* Messages quote paths and names that a target chose. No caller has to remember that. */
#pragma once

/*
 * From now on, the stream stderr escapes control characters other than newline and tab, and bytes
 * that are not UTF-8. It is written a line at a time, and has no descriptor of its own.
 */
void messages_guard(void);
