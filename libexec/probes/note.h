/*
 * The notes that describe a site, for all that write or read them.
 *
 * The standard note is SystemTap's: the addresses of the site, of the base section and of the
 * semaphore, then three strings: provider, name, and where the arguments are.
 *
 * Our own note gives a probe's argument names and types, and holds only strings: provider, name,
 * function ("" for any), then a name ("" for none) and a type for each argument. A type is
 * "string", or the name of a type of D's, or "struct TAG" or "union TAG", followed by any stars.
 */
#pragma once

#define SITE_NOTE_SECTION ".note.stapsdt"
#define SITE_NOTE_OWNER "stapsdt"
#define SITE_NOTE_TYPE 3
#define SITE_BASE_SECTION ".stapsdt.base"
#define SEMAPHORE_SECTION ".probes"

#define TYPES_NOTE_SECTION ".note.dtracy"
#define TYPES_NOTE_OWNER "dtracy"
#define TYPES_NOTE_TYPE 1
